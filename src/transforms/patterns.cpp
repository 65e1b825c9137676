#include "transforms/patterns.hpp"

#include <map>

namespace halocline {
namespace {

Offset only_along(AxisFlags axes, Offset offset) {
  return {axes[0] ? offset[0] : 0, axes[1] ? offset[1] : 0, axes[2] ? offset[2] : 0};
}

/// A node's pattern, and its offset, which on each axis is that of its first operand that varies there.
std::pair<Pattern, Offset> pattern_of(const StagePatterns& all, const Node& node,
                                      const std::map<NodeId, PatternUse>& uses) {
  Pattern pattern{.node = node, .is_pinned = node.op == Op::Near};
  Offset offset;
  if (node.op == Op::Load) pattern.varies = {true, true, true};
  if (node.op == Op::Position) pattern.varies[node.id] = true;
  if (node.op == Op::Load || node.op == Op::Position) std::swap(offset, pattern.node.offset);
  for (const NodeId operand : node.operands) {
    if (operand == no_node) continue;
    const PatternUse& use = pattern.operands.emplace_back(uses.at(operand));
    const Pattern& inner = all.patterns[use.pattern];
    pattern.is_pinned = pattern.is_pinned || inner.is_pinned;
    for (int axis = 0; axis < max_axes; ++axis) {
      if (!pattern.varies[axis]) offset[axis] = use.offset[axis];
      pattern.varies[axis] = pattern.varies[axis] || inner.varies[axis];
    }
  }
  for (PatternUse& operand : pattern.operands) operand = moved(all, operand, Offset{} - offset);
  return {pattern, offset};
}

/// Moves each operation's offset 0 to the middle of its copies. Values that belong together, such as the
/// fluxes through one face, then meet at the same cell.
void centre_patterns(StagePatterns& all, const IdVector<PatternId, Box>& copies) {
  IdVector<PatternId, Offset> middles(all.patterns.size());
  for (const PatternId id : all.patterns.ids()) {
    Pattern& pattern = all.patterns[id];
    const auto [lo, hi] = copies[id];
    for (int axis = 0; axis < max_axes && !is_leaf(pattern.node.op); ++axis)
      middles[id][axis] = floor_div(lo[axis] + hi[axis], 2);
    pattern.spread = {middles[id] - lo, hi - Offset{1, 1, 1} - middles[id]};
    for (PatternUse& operand : pattern.operands)
      operand = moved(all, operand, middles[id] - middles[operand.pattern]);
  }
  for (PatternUse& result : all.results) result.offset = result.offset - middles[result.pattern];
}

}  // namespace

PatternUse moved(const StagePatterns& all, PatternUse operand, Offset offset) {
  return {operand.pattern, only_along(all.patterns[operand.pattern].varies, operand.offset + offset)};
}

StagePatterns find_patterns(const Graph& graph, const Stage& stage) {
  using Key = std::tuple<Op, Precision, Index, Bits, Offset, std::vector<PatternUse>>;
  StagePatterns all;
  std::map<Key, PatternId> known;
  std::map<NodeId, PatternUse> uses;
  IdVector<PatternId, Box> copies;
  for (const NodeId id : graph.reachable(stage.roots())) {
    const auto [pattern, offset] = pattern_of(all, graph[id], uses);
    const Node& node = pattern.node;
    const Box cell{offset, offset + Offset{1, 1, 1}};
    const auto [found, is_new] = known.try_emplace(
        {node.op, node.type, node.id, to_bits(node.value), node.offset, pattern.operands}, copies.next_id());
    if (is_new) {
      all.patterns.add(pattern);
      copies.add(cell);
    }
    copies[found->second] = hull(copies[found->second], cell);
    uses[id] = {found->second, offset};
  }
  for (const NodeId root : stage.roots()) all.results.push_back(uses.at(root));
  centre_patterns(all, copies);
  return all;
}

}  // namespace halocline
