#include "lang/grid.hpp"

namespace halocline {
namespace {

double linear_coordinate(const Axis& axis, Index index) {
  return axis.faces[0] + (static_cast<double>(index) + (axis.points ? 0 : 0.5)) * axis.spacing;
}

}  // namespace

double Grid::coordinate(int axis, Index index) const {
  // The last point is the end of the range exactly, so that `x == 1` finds it.
  if (axes[axis].points && index == domain.size[axis] - 1) return axes[axis].faces[1];
  return linear_coordinate(axes[axis], index);
}

std::vector<Index> Grid::shape() const { return {domain.size.rend() - dims, domain.size.rend()}; }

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
  const NodeId place = line.points ? index : graph.apply(Op::Add, index, graph.constant(0.5));
  const NodeId distance = graph.apply(Op::Mul, place, graph.constant(line.spacing));
  const NodeId linear = graph.apply(Op::Add, distance, graph.constant(line.faces[0]));
  const Index last = grid.domain.size[axis] - 1;
  if (linear_coordinate(line, last) == grid.coordinate(axis, last)) return linear;
  const NodeId at_end = graph.apply(Op::Equal, index, graph.constant(static_cast<double>(last)));
  return graph.apply(Op::Where, at_end, graph.constant(line.faces[1]), linear);
}

}  // namespace halocline
