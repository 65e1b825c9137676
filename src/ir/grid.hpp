#pragma once

#include <vector>

#include "core/box.hpp"
#include "ir/graph.hpp"

namespace halocline {

/// The axes on which values sit half a cell higher.
using Stagger = std::array<bool, max_axes>;

struct Axis {
  /// Values sit on nodes, both ends included, and not at cell centres.
  bool points = false;
  double spacing = 1;
  /// The coordinates of the low and the high face.
  std::array<double, 2> faces{0, 1};
  /// Some field is staggered along it.
  bool has_stagger = false;
  /// The spacing and the faces depend on parameters.
  bool is_parametric = false;
};

struct Grid {
  int dims = 1;
  Domain domain;
  std::array<Axis, max_axes> axes;

  [[nodiscard]] double coordinate(int axis, Index index, bool staggered = false) const;

  /// The sizes in array order, (z, y, x).
  [[nodiscard]] std::vector<Index> shape() const;
};

/// "x", "y" and "z", as far as a grid of `dims` axes has them.
std::vector<std::string> names_of_axes(int dims);

NodeId spacing_node(Graph& graph, const Grid& grid, int axis);
NodeId face_node(Graph& graph, const Grid& grid, int axis, bool high);

/// The cell's index on `axis`, wrapped if that is periodic.
NodeId index_node(Graph& graph, const Grid& grid, int axis);

/// `Grid::coordinate` of `index`, as an expression. Whether it is staggered is left open, for `placed`.
NodeId coordinate_node(Graph& graph, const Grid& grid, int axis, NodeId index);

/// `root` with the coordinates that are still open, on the `chosen` axes, taken at `stagger`.
NodeId placed(Graph& graph, NodeId root, Stagger stagger, Stagger chosen = {true, true, true});

}  // namespace halocline
