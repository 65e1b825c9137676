#include "ir/grid.hpp"

namespace halocline {
namespace {

double linear_coordinate(const Axis& axis, Index index, bool staggered) {
  const double in_cell = staggered ? 1 : 0.5;
  return axis.faces[0] + (static_cast<double>(index) + (axis.points ? 0 : in_cell)) * axis.spacing;
}

}  // namespace

double Grid::coordinate(int axis, Index index, bool staggered) const {
  // The last point is the end of the range exactly, so that `x == 1` finds it.
  if ((axes[axis].points || staggered) && index == domain.size[axis] - 1) return axes[axis].faces[1];
  return linear_coordinate(axes[axis], index, staggered);
}

std::vector<Index> Grid::shape() const { return {domain.size.rend() - dims, domain.size.rend()}; }

std::vector<std::string> names_of_axes(int dims) { return {axis_names.begin(), axis_names.begin() + dims}; }

NodeId spacing_node(Graph& graph, const Grid& grid, int axis) {
  const Axis& line = grid.axes[axis];
  return line.is_parametric ? graph.parameter("d" + std::string(axis_names[axis]), line.spacing)
                            : graph.constant(line.spacing);
}

NodeId face_node(Graph& graph, const Grid& grid, int axis, bool high) {
  const double face = grid.axes[axis].faces[high ? 1 : 0];
  if (!grid.axes[axis].is_parametric) return graph.constant(face);
  return graph.parameter((high ? "the end of " : "the start of ") + std::string(axis_names[axis]), face);
}

NodeId index_node(Graph& graph, const Grid& grid, int axis) {
  if (axis >= grid.dims) return graph.constant(0);
  const NodeId index = graph.insert({.op = Op::Position, .id = axis});
  if (!grid.domain.periodic[axis]) return index;
  const NodeId length = graph.constant(static_cast<double>(grid.domain.size[axis]));
  const NodeId turns = graph.apply(Op::Floor, graph.apply(Op::Div, index, length));
  return graph.apply(Op::Sub, index, graph.apply(Op::Mul, turns, length));
}

NodeId coordinate_node(Graph& graph, const Grid& grid, int axis, NodeId index) {
  const Axis& line = grid.axes[axis];
  const NodeId in_cell =
      line.has_stagger ? graph.insert({.op = Op::Centre, .id = axis}) : graph.constant(0.5);
  const NodeId place = line.points ? index : graph.apply(Op::Add, index, in_cell);
  const NodeId distance = graph.apply(Op::Mul, place, spacing_node(graph, grid, axis));
  const NodeId linear = graph.apply(Op::Add, distance, face_node(graph, grid, axis, false));
  const Index last = grid.domain.size[axis] - 1;
  // Whether rounding misses the high face depends on the numbers, which must not shape the program.
  const bool may_miss = line.is_parametric ? line.points || line.has_stagger
                                           : linear_coordinate(line, last, line.has_stagger) !=
                                                 grid.coordinate(axis, last, line.has_stagger);
  if (!may_miss) return linear;
  const NodeId at_end =
      graph.apply(Op::Equal, place, graph.constant(static_cast<double>(last + (line.points ? 0 : 1))));
  return graph.apply(Op::Where, at_end, face_node(graph, grid, axis, true), linear);
}

NodeId placed(Graph& graph, NodeId root, Stagger stagger, Stagger chosen) {
  if (!graph.uses({root}, Op::Centre)) return root;
  return graph.rewrite(root, [&](const Node& leaf) {
    if (leaf.op != Op::Centre || !chosen[leaf.id]) return graph.insert(leaf);
    return graph.constant(stagger[leaf.id] ? 1 : 0.5);
  });
}

}  // namespace halocline
