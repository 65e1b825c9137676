#pragma once

#include "draw/figure.hpp"

namespace halocline::draw {

enum class ColourMap : std::uint8_t {
  /// From dark violet through teal to yellow. Its lightness rises evenly, so it also reads in grey.
  Rising,
  /// From blue through white to red, and equally dark at equal distances from the middle.
  Diverging
};

/// `share` runs from 0 to 1, and is clamped. A NaN is grey.
Colour colour_at(ColourMap map, double share);

}  // namespace halocline::draw
