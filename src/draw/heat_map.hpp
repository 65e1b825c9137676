#pragma once

#include "draw/frame.hpp"
#include "draw/mean.hpp"

namespace halocline::draw {

/// Values on an even grid, which fills the frame.
struct HeatMap {
  std::string title;
  Scale x;
  Scale y;
  /// Of the colour bar. If it has zero inside it, the colours diverge from there.
  Scale value;
  /// Row by row, from the corner where `x` and `y` are at their `lo`.
  Cells cells;
  /// From black to white, in place of colours.
  bool is_grey = false;
  /// Lengths along x and y are drawn alike, unless that would leave a sliver. Otherwise the frame is square.
  bool is_to_scale = true;
};

/// If it is for a bitmap of this `zoom`, values that share a pixel are averaged.
Figure to_figure(HeatMap map, std::optional<double> zoom);

}  // namespace halocline::draw
