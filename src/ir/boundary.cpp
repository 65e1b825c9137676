#include "ir/boundary.hpp"

namespace halocline {
namespace {

Index outermost(const Domain& domain, Side side) { return side.high ? domain.size[side.axis] - 1 : 0; }

Fold fold_of(const Grid& grid, Side side, RuleKind kind, bool staggered) {
  const Index edge = outermost(grid.domain, side);
  const Fold clamp{.mirrors = false, .pivot = edge};
  if (kind >= RuleKind::Nearest && kind <= RuleKind::Constant) return clamp;
  if (staggered && kind != RuleKind::Reflect) return {.mirrors = true, .pivot = side.high ? 2 * edge : -2};
  const bool about_face =
      kind == RuleKind::Reflect || (kind != RuleKind::Mirror && !grid.axes[side.axis].points);
  if (about_face) return {.mirrors = true, .pivot = 2 * edge + (side.high ? 1 : -1)};
  return grid.domain.size[side.axis] == 1 ? clamp : Fold{.mirrors = true, .pivot = 2 * edge};
}

/// Solves a u + b (ghost - image) / distance = c, where u has this share of the image and the rest of the
/// ghost.
NodeId robin_ghost(Graph& graph, const Rule& rule, NodeId image, NodeId distance, double image_share) {
  const auto [a, b, c] = rule.values;
  const auto part_of_a = [&](double share) { return graph.apply(Op::Mul, a, graph.constant(share)); };
  const NodeId slope_part = graph.apply(Op::Div, b, distance);
  const NodeId sum = graph.apply(Op::Add, slope_part, part_of_a(1 - image_share));
  const NodeId factor = graph.apply(Op::Div, graph.apply(Op::Sub, slope_part, part_of_a(image_share)), sum);
  return graph.apply(Op::Fma, factor, image, graph.apply(Op::Div, c, sum));
}

NodeId neumann_ghost(Graph& graph, NodeId slope, NodeId image, NodeId distance) {
  if (graph[slope].op == Op::Parameter) {
    // Adding -0 changes no bit, so a slope that is 0 in this run needs no code of its own.
    slope = graph.apply(Op::Where, slope, slope, graph.constant(-0.0));
  } else if (graph.constant_value(slope) == 0.0) {
    return image;
  }
  return graph.apply(Op::Add, image, graph.apply(Op::Mul, slope, distance));
}

struct CornerTests {
  NodeId index;
  NodeId nearest;
  NodeId is_beyond;
  NodeId is_high;
};

/// No boundary value can hold these tests, since it sees only the nearest index.
CornerTests corner_tests(Graph& graph, const Domain& domain, int axis) {
  const NodeId index = graph.insert({.op = Op::Position, .id = axis});
  const NodeId nearest = clamped_index(graph, domain, axis, index);
  return {index, nearest, graph.apply(Op::Unequal, index, nearest), graph.apply(Op::Less, nearest, index)};
}

/// `sum` plus what `value` changes by from the nearest cell to one beyond the end of an axis.
NodeId continued_along(Graph& graph, const Domain& domain, int axis, NodeId value, NodeId sum) {
  const auto last = static_cast<double>(domain.size[axis] - 1);
  if (domain.periodic[axis] || last == 0) return sum;
  const CornerTests tests = corner_tests(graph, domain, axis);
  if (!std::ranges::binary_search(graph.reachable({value}), tests.nearest)) return sum;
  const auto number = [&](double amount) { return graph.constant(amount); };
  const auto further_in = [&](double cells) {
    return graph.substitute(
        value, {{tests.nearest, graph.apply(Op::Where, tests.is_high, number(last - cells), number(cells))}});
  };
  const NodeId first = graph.apply(Op::Sub, value, further_in(1));
  const NodeId second = last > 1 ? graph.apply(Op::Sub, further_in(1), further_in(2)) : first;
  // Newton's form of the parabola.
  const NodeId beyond = graph.apply(Op::Abs, graph.apply(Op::Sub, tests.nearest, tests.index));
  const NodeId bend = graph.apply(Op::Mul, graph.apply(Op::Sub, first, second),
                                  graph.apply(Op::Fma, beyond, number(0.5), number(0.5)));
  const NodeId continued = graph.apply(Op::Fma, beyond, graph.apply(Op::Add, first, bend), sum);
  // If only one difference is 0 the values have a step, and are not continued.
  const NodeId slopes = graph.apply(Op::Min, graph.apply(Op::Abs, first), graph.apply(Op::Abs, second));
  const NodeId smooth = graph.apply(Op::Where, graph.apply(Op::Less, number(0), slopes), continued, sum);
  return graph.apply(Op::Where, tests.is_beyond, smooth, sum);
}

}  // namespace

std::string name_of(Side side) { return std::string(axis_names[side.axis]) + (side.high ? "_max" : "_min"); }

std::optional<Side> side_beyond(const Domain& domain, int axis, Index index) {
  if (domain.periodic[axis] || (index >= 0 && index < domain.size[axis])) return std::nullopt;
  return Side{axis, index >= 0};
}

std::vector<Side> sides(int dims) {
  std::vector<Side> all;
  for (int axis = 0; axis < dims; ++axis) all.insert(all.end(), {{axis, false}, {axis, true}});
  return all;
}

NodeId clamped_index(Graph& graph, const Domain& domain, int axis, NodeId index) {
  const NodeId last = graph.constant(static_cast<double>(domain.size[axis] - 1));
  return graph.apply(Op::Min, graph.apply(Op::Max, index, graph.constant(0)), last);
}

NodeId continued_at_corners(Graph& graph, const Domain& domain, Side side, NodeId ghost) {
  // The parts that do not hold the image are the same for every read, so a kernel computes them once.
  std::unordered_map<NodeId, NodeId> continued;
  const auto add_part = [&](NodeId part) {
    if (part == no_node || graph.has_data(part) || continued.contains(part)) return;
    NodeId sum = part;
    for (int axis = 0; axis < side.axis; ++axis) sum = continued_along(graph, domain, axis, part, sum);
    continued[part] = sum;
  };
  add_part(ghost);
  for (const NodeId id : graph.reachable({ghost})) {
    if (!graph.has_data(id)) continue;
    for (const NodeId operand : std::array(graph[id].operands)) add_part(operand);
  }
  return graph.substitute(ghost, continued);
}

NodeId for_read_at(Graph& graph, const Domain& domain, NodeId ghost, Offset offset) {
  std::unordered_map<NodeId, NodeId> known;
  for (int axis = 0; axis < max_axes && graph.uses({ghost}, Op::Position); ++axis) {
    const CornerTests tests = corner_tests(graph, domain, axis);
    known[tests.is_high] = graph.constant(offset[axis] > 0 ? 1 : 0);
    if (offset[axis] == 0) known[tests.is_beyond] = graph.constant(0);
  }
  return graph.substitute(ghost, known);
}

NodeId near_face(Graph& graph, const Domain& domain, Side side, Index layers) {
  const Index first = side.high ? domain.size[side.axis] - layers : 0;
  return graph.insert({.op = Op::Near, .id = side.axis, .offset = {first, first + layers - 1}});
}

NodeId near_faces(Graph& graph, const Domain& domain, const Extent& layers) {
  NodeId any = graph.constant(0);
  for (const Side side : sides(max_axes)) {
    const Index count = (side.high ? layers.above : layers.below)[side.axis];
    if (count > 0)
      any = graph.apply(Op::Where, near_face(graph, domain, side, count), graph.constant(1), any);
  }
  return any;
}

Face make_face(Graph& graph, const Grid& grid, Precision precision, Side side, const Rule& rule,
               bool staggered) {
  if (rule.kind == RuleKind::Periodic) return {};
  const Axis& axis = grid.axes[side.axis];
  const NodeId image = graph.insert({.op = Op::Image, .type = precision});
  const NodeId cells_apart = graph.insert({.op = Op::Distance});
  const NodeId distance = graph.apply(Op::Mul, cells_apart, spacing_node(graph, grid, side.axis));
  const auto [first, second, third] = rule.values;

  Face face{.fold = fold_of(grid, side, rule.kind, staggered),
            .ghost = image,
            .is_condition = rule.kind >= RuleKind::Dirichlet,
            .keeps = rule.kind == RuleKind::Fixed};
  if (rule.kind == RuleKind::Constant) face.ghost = graph.convert(first, precision);
  if (rule.kind == RuleKind::Neumann) face.ghost = neumann_ghost(graph, first, image, distance);
  if (rule.kind == RuleKind::Dirichlet) {
    face.ghost = graph.apply(Op::Sub, graph.apply(Op::Mul, first, graph.constant(2)), image);
    face.pin = first;
    face.pin_condition = graph.constant(1);
  }
  if (rule.kind == RuleKind::Robin) {
    face.ghost = robin_ghost(graph, rule, image, distance, 0.5);
    face.pin = graph.apply(Op::Div, third, first);
    face.pin_condition = graph.apply(Op::Equal, second, graph.constant(0));
  }
  if (staggered && !side.high && face.pin != no_node) {
    // Only the ghost that lies on the wall is one cell from its image.
    const NodeId on_wall =
        rule.kind == RuleKind::Robin ? robin_ghost(graph, rule, image, distance, 0) : first;
    face.ghost =
        graph.apply(Op::Where, graph.apply(Op::Equal, cells_apart, graph.constant(1)), on_wall, face.ghost);
  }
  if (!axis.points && !(staggered && side.high)) face.pin = no_node;
  return face;
}

NodeId with_pins(Graph& graph, const Grid& grid, const Boundary& boundary, NodeId value, NodeId kept,
                 double time) {
  for (const Side side : sides(grid.dims)) {
    const Face& face = boundary[side];
    if (!face.keeps && face.pin == no_node) continue;
    NodeId pinned = kept;
    if (!face.keeps) {
      const NodeId condition = graph.delay(face.pin_condition, time);
      pinned = graph.apply(Op::Where, condition, graph.delay(face.pin, time), value);
    }
    value = graph.apply(Op::Where, near_face(graph, grid.domain, side, 1), pinned, value);
  }
  return value;
}

NodeId is_pinned(Graph& graph, const Grid& grid, const Boundary& boundary, double time) {
  NodeId any = graph.constant(0);
  for (const Side side : sides(grid.dims)) {
    const Face& face = boundary[side];
    if (!face.keeps && face.pin == no_node) continue;
    const NodeId holds = face.keeps ? graph.constant(1) : graph.delay(face.pin_condition, time);
    any = graph.apply(Op::Where, near_face(graph, grid.domain, side, 1), graph.apply(Op::Either, holds, any),
                      any);
  }
  return any;
}

std::optional<Side> unruled_side(const Domain& domain, const Boundary& boundary, Offset offset) {
  for (int axis = 0; axis < max_axes; ++axis) {
    // The read from the outermost cell goes furthest, and so folds most often.
    Index index = outermost(domain, {axis, offset[axis] > 0}) + offset[axis];
    while (const auto side = side_beyond(domain, axis, index)) {
      if (boundary[*side].ghost == no_node) return side;
      index = boundary[*side].fold.image(index);
    }
  }
  return std::nullopt;
}

}  // namespace halocline
