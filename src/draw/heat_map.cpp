#include "draw/heat_map.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "draw/colour_map.hpp"

namespace halocline::draw {
namespace {

Colour colour_on(const HeatMap& map, double value) {
  const Scale& scale = map.value;
  if (map.is_grey) return colour_at(ColourMap::Grey, scale.share(value));
  if (scale.lo >= 0 || scale.hi <= 0) return colour_at(ColourMap::Rising, scale.share(value));
  const double within = std::isnan(value) ? value : std::clamp(value, scale.lo, scale.hi);
  return colour_at(ColourMap::Diverging, 0.5 + within / std::max(-scale.lo, scale.hi) / 2);
}

void fit_to_pixels(Cells& cells, int axis, Index pixels) {
  if (cells.size()[axis] <= pixels) return;
  std::vector<double> edges(cells.size()[axis] + 1);
  std::iota(edges.begin(), edges.end(), 0.0);
  cells = recut(cells, axis, edges, pixels);
}

Bitmap coloured(const HeatMap& map) {
  const auto& [columns, values] = map.cells;
  Bitmap bitmap{static_cast<int>(columns), static_cast<int>(map.cells.size()[1])};
  bitmap.pixels.reserve(values.size());
  for (std::size_t row = bitmap.height; row-- > 0;) {
    for (const double value : std::span(values).subspan(row * columns, columns))
      bitmap.pixels.push_back(colour_on(map, value));
  }
  return bitmap;
}

void add_colour_bar(Figure& figure, const HeatMap& map, const Rectangle& place) {
  const Scale scale = thinned(map.value, place.height(), false);
  Bitmap ramp{1, 256};
  for (int row = 0; row < ramp.height; ++row)
    ramp.pixels.push_back(colour_on(map, scale.value(1 - row / (ramp.height - 1.0))));
  const auto [left, top, right, bottom] = place;
  figure.shapes.emplace_back(Image{place, std::move(ramp)});
  figure.shapes.emplace_back(
      Stroke{{{left, top}, {left, bottom}, {right, bottom}, {right, top}, {left, top}}});
  for (const auto& [value, label] : scale.ticks) {
    const double y = bottom - place.height() * scale.share(value);
    figure.shapes.emplace_back(Stroke{{{right, y}, {right + 4, y}}});
    figure.shapes.emplace_back(Label{{right + 8, y}, label});
  }
  figure.shapes.emplace_back(
      Label{{right + scale_width(scale) - 18, (top + bottom) / 2}, scale.title, Anchor::Middle, 13, true});
}

}  // namespace

Figure to_figure(HeatMap map, std::optional<double> zoom) {
  constexpr double longest = 512;
  constexpr double most_stretched = 5;
  // Halved, since a whole span can overflow.
  const double true_shape = std::abs((map.x.hi / 2 - map.x.lo / 2) / (map.y.hi / 2 - map.y.lo / 2));
  const double shape = map.is_to_scale ? std::clamp(true_shape, 1 / most_stretched, most_stretched) : 1;
  const double width = std::round(longest * std::min(shape, 1.0));
  const double height = std::round(longest / std::max(shape, 1.0));
  if (zoom) {
    fit_to_pixels(map.cells, 0, std::lround(width * *zoom));
    fit_to_pixels(map.cells, 1, std::lround(height * *zoom));
  }
  const double left = std::ceil(scale_width(map.y));
  const Frame frame{
      {left, 44, left + width, 44 + height}, thinned(map.x, width, true), thinned(map.y, height, false)};
  const Rectangle bar{frame.place.right + 20, frame.place.top, frame.place.right + 36, frame.place.bottom};
  Figure figure{std::max(400.0, std::ceil(bar.right + scale_width(map.value))), frame.place.bottom + 56,
                map.title};
  add_title(figure, map.title, left);
  figure.shapes.emplace_back(Image{frame.place, coloured(map)});
  add_scales(figure, frame);
  if (map.is_grey) {
    // White has no edge on paper.
    const Point corner{frame.place.right, frame.place.top - 1};
    figure.shapes.emplace_back(Stroke{{{left, corner.y}, corner, {corner.x, frame.place.bottom}}});
  }
  add_colour_bar(figure, map, bar);
  return figure;
}

}  // namespace halocline::draw
