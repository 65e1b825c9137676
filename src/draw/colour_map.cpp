#include "draw/colour_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace halocline::draw {
namespace {

constexpr int colour_levels = 255;

/// From Ottosson's Oklab, in which equal steps look equal. The hue is in degrees.
Colour from_oklab(double lightness, double chroma, double hue) {
  const double a = chroma * std::cos(hue * std::numbers::pi / 180);
  const double b = chroma * std::sin(hue * std::numbers::pi / 180);
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  const auto encoded = [](double light) {
    const double value = light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
    return static_cast<std::uint8_t>(std::lround(255 * std::clamp(value, 0.0, 1.0)));
  };
  return {encoded(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          encoded(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          encoded(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

Colour exact_colour(ColourMap map, double share) {
  if (map == ColourMap::Rising) {
    // A screen has no strong teal, so the chroma dips there.
    return from_oklab(std::lerp(0.27, 0.93, share), 0.082 + 0.26 * (share - 0.42) * (share - 0.42),
                      std::lerp(310, 102, share));
  }
  const double away = std::abs(2 * share - 1);
  return from_oklab(std::lerp(0.97, 0.40, away), 0.15 * std::sin(2.0 * away),
                    share < 0.5 ? 245 + 15 * away : 45 - 22 * away);
}

}  // namespace

Colour colour_at(ColourMap map, double share) {
  if (map == ColourMap::Grey) {
    if (std::isnan(share)) return amber;
    const auto level = static_cast<std::uint8_t>(std::lround(255 * std::clamp(share, 0.0, 1.0)));
    return {level, level, level};
  }
  static const auto tables = [] {
    std::array<std::array<Colour, colour_levels>, 2> all{};
    for (int level = 0; level < colour_levels; ++level) {
      for (const ColourMap one : {ColourMap::Rising, ColourMap::Diverging})
        all[static_cast<int>(one)][level] = exact_colour(one, level / (colour_levels - 1.0));
    }
    return all;
  }();
  if (std::isnan(share)) return grey;
  return tables[static_cast<int>(map)][std::lround(std::clamp(share, 0.0, 1.0) * (colour_levels - 1))];
}

}  // namespace halocline::draw
