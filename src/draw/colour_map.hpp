#pragma once

#include "draw/figure.hpp"

namespace halocline::draw {

enum class ColourMap : std::uint8_t {
  /// From dark violet through teal to yellow. Its lightness rises evenly, so it also reads in grey.
  Rising,
  /// From blue through white to red, and equally dark at equal distances from the middle.
  Diverging,
  /// From black to white, evenly in the pixels' values, as image viewers show a picture.
  Grey
};

/// Of a NaN among greys.
inline constexpr Colour amber{230, 159, 0};

/// `share` runs from 0 to 1, and is clamped. A NaN is grey, or amber in the grey map.
Colour colour_at(ColourMap map, double share);

}  // namespace halocline::draw
