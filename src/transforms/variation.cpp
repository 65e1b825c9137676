#include "transforms/variation.hpp"

#include <set>

#include "ir/program.hpp"

namespace halocline {

std::map<NodeId, Variation> find_variation(const Graph& graph, const std::vector<NodeId>& roots) {
  std::map<NodeId, Variation> all{{no_node, 0}};
  for (const NodeId id : graph.reachable(roots)) {
    const Node& node = graph[id];
    Variation bits =
        (is_leaf(node.op) && !is_number(node.op)) || node.op == Op::Random ? otherwise_varying : 0;
    for (const NodeId operand : node.operands) bits |= all.at(operand);
    all[id] = node.op == Op::Position ? 1U << node.id : bits;
  }
  return all;
}

std::vector<NodeId> largest_parts(const Graph& graph, const std::vector<NodeId>& roots,
                                  const std::function<bool(NodeId)>& wanted) {
  std::set<NodeId> parts(roots.begin(), roots.end());
  for (const NodeId id : graph.reachable(roots)) {
    if (!wanted(id)) parts.insert(graph[id].operands.begin(), graph[id].operands.end());
  }
  std::erase_if(parts, [&](NodeId id) { return id == no_node || !wanted(id); });
  return {parts.begin(), parts.end()};
}

int whole_cost(const Graph& graph, NodeId root) {
  int cost = 0;
  for (const NodeId id : graph.reachable({root})) cost += cost_of(graph[id]);
  return cost;
}

}  // namespace halocline
