#pragma once

#include "core/slab.hpp"

namespace halocline {

/// How an array may be cut into pieces that are filtered by themselves, with the bits of the whole.
struct Cutting {
  Shape whole;
  /// Pieces begin at multiples of this.
  Shape unit;
  /// The same both ways, so that mirror images are within it.
  Shape halo;
  /// The halo goes round the ends of these axes.
  std::vector<bool> wraps;

  /// The cells that the results in `wanted` need. Where an axis wraps, they may be outside the array.
  [[nodiscard]] Slab stored_for(const Slab& wanted) const;
  /// No piece of up to this size needs more.
  [[nodiscard]] Shape most_stored(Shape piece) const;
};

}  // namespace halocline
