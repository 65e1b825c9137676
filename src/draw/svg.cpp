#include <fmt/format.h>

#include "draw/pictures.hpp"
#include "support/text.hpp"

namespace halocline::draw {
namespace {

std::string hex(Colour colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
}

std::string element(const Stroke& stroke) {
  Names points;
  for (const auto& [x, y] : stroke.points) points.push_back(fmt::format("{:.1f},{:.1f}", x, y));
  return fmt::format(
      R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="{}" stroke-linejoin="round"{}/>)",
      joined(points, " "), hex(stroke.colour), stroke.width,
      stroke.dash > 0 ? fmt::format(R"( stroke-dasharray="{}")", stroke.dash) : "");
}

std::string element(const Patch& patch) {
  const Rectangle& place = patch.place;
  return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)", place.left,
                     place.top, place.width(), place.height(), hex(patch.colour));
}

std::string element(const Disc& disc) {
  return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)", disc.centre.x, disc.centre.y,
                     disc.radius, hex(disc.colour));
}

std::string element(const Label& label) {
  constexpr std::array anchors{"start", "middle", "end"};
  return fmt::format(
      R"svg(<text transform="translate({:.1f} {:.1f}){}" y="{:.1f}" font-size="{}" text-anchor="{}">{}</text>)svg",
      label.at.x, label.at.y, label.is_upright ? " rotate(-90)" : "", 0.35 * label.size, label.size,
      anchors[static_cast<int>(label.anchor)], markup_text(label.text));
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t k = 0; k < 3; ++k)
      bits = bits << 8U | (k < group.size() ? static_cast<unsigned char>(group[k]) : 0U);
    for (std::size_t k = 0; k < 4; ++k) text += k <= group.size() ? digits[bits >> (18 - 6 * k) & 63U] : '=';
  }
  return text;
}

std::string element(const Image& image) {
  const Rectangle& place = image.place;
  // To keep edges sharp, a viewer would skip the pixels that it has no room for.
  const bool has_room = image.bitmap.width <= place.width() && image.bitmap.height <= place.height();
  return fmt::format(
      R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" style="image-rendering:{}" href="data:image/png;base64,{}"/>)",
      place.left, place.top, place.width(), place.height(), has_room ? "pixelated" : "auto",
      base64(to_png(image.bitmap)));
}

}  // namespace

std::string to_svg(const Figure& figure) {
  std::string text = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" font-family="Helvetica, Arial, sans-serif" fill="{2}">
<!-- {5} -->
<title>{3}</title>
{4}
)",
      figure.width, figure.height, hex(ink), markup_text(figure.description),
      element(Patch{{0, 0, figure.width, figure.height}, paper}), signature);
  for (const Shape& shape : figure.shapes)
    text += std::visit([](const auto& one) { return element(one); }, shape) + "\n";
  return text + "</svg>\n";
}

}  // namespace halocline::draw
