#include "frontend/derivatives.hpp"

#include <map>

namespace halocline {
namespace {

/// The weight (-1)^(k+1) m!^2 / ((m-k)! (m+k)! divisor), rounded once.
double central_weight(int half_width, int k, int divisor) {
  double above = k % 2 == 1 ? 1 : -1;
  double below = divisor;
  for (int j = 1; j <= k; ++j) {
    above *= half_width - k + j;
    below *= half_width + j;
  }
  return above / below;
}

/// The weight of the pair k - 1/2 cells away.
double staggered_weight(int half_width, int k) {
  const auto squared_odd = [](int j) { return (2.0 * j - 1) * (2.0 * j - 1); };
  double above = 1;
  double below = 2.0 * k - 1;
  for (int j = 1; j <= half_width; ++j) {
    if (j == k) continue;
    above *= squared_odd(j);
    below *= squared_odd(j) - squared_odd(k);
  }
  return above / below;
}

/// sum + weight * term, where `sum` may be nothing yet.
NodeId accumulate(Graph& graph, NodeId sum, NodeId weight, NodeId term) {
  if (sum == no_node) return graph.apply(Op::Mul, weight, term);
  const bool is_one = graph[weight].op == Op::Constant && graph[weight].value == 1;
  return is_one ? graph.apply(Op::Add, sum, term) : graph.apply(Op::Fma, weight, term, sum);
}

NodeId accumulate(Graph& graph, NodeId sum, double weight, NodeId term) {
  return accumulate(graph, sum, graph.constant(weight), term);
}

NodeId pair(Graph& graph, Op op, NodeId value, int axis, Index upper, Index lower) {
  const NodeId low = graph.shift(value, along(axis, lower));
  return graph.apply(op, graph.shift(value, along(axis, upper)), low);
}

/// 0 where both are 0. It forms no product of the two, which could underflow.
NodeId harmonic_mean(Graph& graph, NodeId a, NodeId b) {
  if (a == b) return a;
  const NodeId zero = graph.constant(0);
  const NodeId sum = graph.apply(Op::Add, a, b);
  const NodeId least = graph.apply(Op::Min, a, b);
  // Dividing 1 by 1 in place of 0 by 0 keeps a GPU off its slow path.
  const NodeId empty = graph.apply(Op::Equal, sum, zero);
  const auto or_one = [&](NodeId node) { return graph.apply(Op::Where, empty, graph.constant(1), node); };
  const NodeId above = or_one(graph.apply(Op::Max, a, b));
  return graph.apply(Op::Mul, graph.apply(Op::Add, least, least), graph.apply(Op::Div, above, or_one(sum)));
}

}  // namespace

NodeId Differences::over_spacing(double weight, int axis) const {
  return graph.apply(Op::Div, graph.constant(weight), spacing_node(graph, grid, axis));
}

NodeId Differences::over_spacing_squared(int axis) const {
  const NodeId spacing = spacing_node(graph, grid, axis);
  return graph.apply(Op::Div, graph.constant(1), graph.apply(Op::Mul, spacing, spacing));
}

NodeId Differences::first(NodeId value, int axis) const {
  NodeId sum = no_node;
  for (int k = 1; k <= order / 2; ++k) {
    const NodeId weight = over_spacing(central_weight(order / 2, k, k), axis);
    sum = accumulate(graph, sum, weight, pair(graph, Op::Sub, value, axis, k, -k));
  }
  return sum;
}

NodeId Differences::staggered(NodeId value, int axis, bool above) const {
  NodeId sum = no_node;
  const int top = above ? 0 : -1;
  for (int k = 1; k <= order / 2; ++k) {
    const NodeId weight = over_spacing(staggered_weight(order / 2, k), axis);
    sum = accumulate(graph, sum, weight, pair(graph, Op::Sub, value, axis, top + k, top + 1 - k));
  }
  return sum;
}

NodeId Differences::second(NodeId value, const std::vector<int>& axes) const {
  // Axes of equal spacing share their multiplications. Scaling last keeps the weights of order 2 whole,
  // so that they sum to exactly 0.
  std::map<double, std::vector<int>> by_spacing;
  for (const int axis : axes) by_spacing[grid.axes[axis].spacing].push_back(axis);
  const auto weight = [&](int k) { return 2 * central_weight(order / 2, k, k * k); };
  double centre = 0;
  for (int k = order / 2; k >= 1; --k) centre -= 2 * weight(k);

  NodeId total = no_node;
  for (const auto& [spacing, group] : by_spacing) {
    NodeId unscaled = accumulate(graph, no_node, centre * static_cast<double>(group.size()), value);
    for (int k = 1; k <= order / 2; ++k) {
      NodeId ring = no_node;
      for (const int axis : group) {
        ring = accumulate(graph, ring, 1, pair(graph, Op::Add, value, axis, k, -k));
      }
      unscaled = accumulate(graph, unscaled, weight(k), ring);
    }
    total = accumulate(graph, total, over_spacing_squared(group[0]), unscaled);
  }
  return total;
}

NodeId Differences::div_grad(NodeId conductivity, NodeId value, FaceMean mean) const {
  NodeId total = no_node;
  for (int axis = 0; axis < grid.dims; ++axis) {
    const NodeId above = graph.shift(conductivity, along(axis, 1));
    const NodeId on_face =
        mean == FaceMean::Harmonic
            ? harmonic_mean(graph, conductivity, above)
            : graph.apply(Op::Mul, graph.constant(0.5), graph.apply(Op::Add, conductivity, above));
    const NodeId flux = graph.apply(Op::Mul, on_face, pair(graph, Op::Sub, value, axis, 1, 0));
    total = accumulate(graph, total, over_spacing_squared(axis), pair(graph, Op::Sub, flux, axis, 0, -1));
  }
  return total;
}

NodeId Differences::upwind(NodeId velocity, NodeId value, int axis) const {
  const NodeId from_below = graph.apply(Op::Less, graph.constant(0), velocity);
  const NodeId backward = pair(graph, Op::Sub, value, axis, 0, -1);
  const NodeId difference =
      graph.apply(Op::Where, from_below, backward, pair(graph, Op::Sub, value, axis, 1, 0));
  return graph.apply(Op::Mul, velocity, accumulate(graph, no_node, over_spacing(1, axis), difference));
}

}  // namespace halocline
