#pragma once

#include <vector>

#include "core/box.hpp"
#include "lang/graph.hpp"

namespace halocline {

struct Axis {
  /// Values sit on nodes, both ends included, and not at cell centres.
  bool points = false;
  double spacing = 1;
  /// The coordinates of the low and the high face.
  std::array<double, 2> faces{0, 1};
};

struct Grid {
  int dims = 1;
  Domain domain;
  std::array<Axis, max_axes> axes;

  [[nodiscard]] double coordinate(int axis, Index index) const;

  /// The sizes in array order, (z, y, x).
  [[nodiscard]] std::vector<Index> shape() const;
};

/// The cell's index on `axis`, wrapped if that is periodic.
NodeId index_node(Graph& graph, const Grid& grid, int axis);

/// `Grid::coordinate` of `index`, as an expression.
NodeId coordinate_node(Graph& graph, const Grid& grid, int axis, NodeId index);

}  // namespace halocline
