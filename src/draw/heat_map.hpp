#pragma once

#include "draw/frame.hpp"

namespace halocline::draw {

/// Values on an even grid, which fills the frame.
struct HeatMap {
  std::string title;
  Scale x;
  Scale y;
  /// Of the colour bar. If it has zero inside it, the colours diverge from there.
  Scale value;
  int columns = 1;
  /// Row by row, from the corner where `x` and `y` are at their `lo`.
  std::vector<double> values;
};

/// Lengths along x and y are drawn alike, unless that would leave a sliver.
Figure to_figure(const HeatMap& map);

}  // namespace halocline::draw
