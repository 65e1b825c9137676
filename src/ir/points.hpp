#pragma once

#include <span>

#include "ir/grid.hpp"

namespace halocline {

/// Coordinates, in the order x, y, z.
using Position = std::array<double, max_axes>;

/// The least and the greatest coordinate of a point on this axis.
std::array<double, 2> extent(const Grid& grid, int axis);

/// Whether a coordinate is within `extent`, or outside it only by rounding.
bool is_on_grid(const Grid& grid, int axis, double coordinate);

/// The index whose value lies nearest to a coordinate on the grid; of two, the higher.
Index nearest_index(const Grid& grid, int axis, bool staggered, double coordinate);

/// Of the values that lie from `low` to `high`, both included: the first index, and the one after the last.
std::array<Index, 2> indices_between(const Grid& grid, int axis, bool staggered, double low, double high);

/// Multilinear weights that make values at points from values at the cells of a list.
struct Interpolation {
  struct Term {
    Index cell = 0;
    double weight = 0;
  };

  std::vector<Term> terms;
  /// Where each point's terms end. None has a weight of 0, which could bring in a NaN.
  std::vector<std::size_t> ends;

  void apply(std::span<const double> at_cells, std::span<double> at_points) const;
};

/// What becomes of a weight that falls beyond a face.
enum class Overhang : std::uint8_t { ToGhost, ToLastCell };

struct Surroundings {
  /// In C order, each once. On periodic axes they are wrapped.
  std::vector<Offset> cells;
  Interpolation interpolation;

  /// For each cell, the sum of its weights over all points.
  [[nodiscard]] std::vector<double> cell_weights() const;
};

Surroundings surroundings(const Grid& grid, Stagger stagger, std::span<const Position> points,
                          Overhang overhang);

}  // namespace halocline
