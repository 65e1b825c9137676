#include "transforms/edges.hpp"

#include <cstdlib>

namespace halocline {
namespace {

Stage rewritten(Graph& graph, const Stage& stage, const std::function<NodeId(Node)>& replace) {
  std::vector<Result> results = stage.results;
  for (Result& result : results) result.node = graph.rewrite(result.node, replace);
  return make_stage(graph, stage.kind, std::move(results), stage.time);
}

class RuleInliner {
 public:
  RuleInliner(Graph& graph, const Program& program, const Stage& stage, int first_axis)
      : graph_(graph), program_(program), stage_(stage), first_axis_(first_axis) {}

  /// `load` on the array extended along x, then y, and so on up to `axis`.
  NodeId extended(const Node& load, int axis) {
    if (axis < first_axis_) return graph_.insert(load);
    const Domain& domain = program_.grid.domain;
    const Index distance = load.offset[axis];
    const Index length = domain.size[axis];
    NodeId result = extended(load, axis - 1);
    if (domain.periodic[axis]) return result;

    // From the layer furthest inside to the outermost, each test overriding those before.
    NodeId last_choice = no_node;
    for (Index layer = std::min(std::abs(distance), length) - 1; layer >= 0; --layer) {
      const Index cell = distance > 0 ? length - 1 - layer : layer;
      const NodeId choice = seen_from(cell, load, axis);
      if (choice == last_choice) continue;
      result =
          graph_.apply(Op::Where, near_face(graph_, domain, {axis, distance > 0}, layer + 1), choice, result);
      last_choice = choice;
    }
    return result;
  }

 private:
  /// The same, for cells whose index on `axis` is `cell`.
  NodeId seen_from(Index cell, Node load, int axis) {
    const Index index = cell + load.offset[axis];
    const auto side = side_beyond(program_.grid.domain, axis, index);
    if (!side) return extended(load, axis - 1);
    const Face& face = program_.field_of(load.version()).boundary[*side];
    const Index image = face.fold.image(index);
    const NodeId rule = for_read_at(graph_, program_.grid.domain, face.ghost, load.offset);
    const NodeId ghost =
        graph_.delay(graph_.shift(rule, load.offset), program_.time_of(load.version(), stage_));
    load.offset[axis] = image - cell;
    return graph_.rewrite(ghost, [&](const Node& leaf) {
      if (leaf.op == Op::Image) return seen_from(cell, load, axis);
      if (leaf.op == Op::Distance) return graph_.constant(static_cast<double>(std::abs(index - image)));
      return graph_.insert(leaf);
    });
  }

  Graph& graph_;
  const Program& program_;
  const Stage& stage_;
  int first_axis_;
};

}  // namespace

Stage away_from_edges(Graph& graph, const Stage& stage) {
  return rewritten(graph, stage, [&](const Node& leaf) {
    return leaf.op == Op::Near ? graph.constant(0) : graph.insert(leaf);
  });
}

bool is_compact(const Stage& stage) {
  constexpr Index longest_reach = 8;
  constexpr std::size_t most_taps = 128;
  return std::ranges::max(stage.reach()) <= longest_reach && stage.taps() <= most_taps;
}

Stage with_rules_inlined(Graph& graph, const Program& program, const Stage& stage, int axes, int first_axis) {
  RuleInliner inliner(graph, program, stage, first_axis);
  return rewritten(graph, stage, [&](const Node& leaf) {
    return leaf.op == Op::Load ? inliner.extended(leaf, axes - 1) : graph.insert(leaf);
  });
}

}  // namespace halocline
