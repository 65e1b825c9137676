#pragma once

#include "io/formats/section.hpp"
#include "plot/request.hpp"

namespace halocline::plot {

/// The most values that are drawn along a side of an image, and along a curve.
inline constexpr Index most_in_a_side = 1024;
inline constexpr Index most_in_a_curve = Index{1} << 18U;

/// Cells of one or two axes, in bins that are each drawn as one value. The last bins may be smaller.
struct Bins {
  Box cells;
  Offset size{1, 1, 1};
  Shrink shrink = Shrink::Mean;

  [[nodiscard]] Offset count() const {
    return {ceil_div(cells.size()[0], size[0]), ceil_div(cells.size()[1], size[1]), 1};
  }
  /// The same along one axis alone, for its coordinates.
  [[nodiscard]] Bins of_axis(int axis) const {
    return {{{cells.lo[axis]}, {cells.hi[axis], 1, 1}}, {size[axis], 1, 1}, shrink};
  }
};

/// The smallest bins of which at most `most` lie along an axis.
Bins bins_of(const Box& cells, Index most, std::optional<Shrink> shrink);

/// For a title, such as " (means of 3 x 2)"; empty if nothing is shrunk.
std::string shrink_note(const Bins& bins);

// These read in pieces, so that memory does not grow with the cells. Their values are in C order.

/// A value for each bin.
std::vector<double> read_bins(const Section& section, const Bins& bins);
/// The means of bins, whose x counts through these different `columns` of the section.
std::vector<double> read_column_bins(const Section& section, std::span<const Index> columns,
                                     const Bins& bins);
/// The coordinate of each bin along an axis; its index, if `scale` is nothing.
std::vector<double> bin_coordinates(const std::optional<Section>& scale, const Bins& bins, int axis);

}  // namespace halocline::plot
