#include "transforms/step_size.hpp"

#include "transforms/variation.hpp"

namespace halocline {

void hoist_step_size(Program& program) {
  if (!program.adaptive) return;
  AdaptiveStep& adaptive = *program.adaptive;
  Graph& graph = program.graph = program.graph.with_more_room();
  adaptive.first_follower = ScalarId(program.scalars.size());
  std::unordered_map<NodeId, NodeId> replaced;
  for (Stage* stage : program.stepping_stages()) {
    if (stage->is_sparse()) continue;
    std::set<NodeId> of_dt{no_node, graph.scalar(adaptive.clock)};
    for (const NodeId id : graph.reachable(stage->roots())) {
      const Node& node = graph[id];
      const bool passes_on =
          is_function(node.op) && node.type == Precision::F64 &&
          std::ranges::all_of(node.operands, [&](NodeId one) { return of_dt.contains(one); });
      if (passes_on || is_number(node.op)) of_dt.insert(id);
    }
    for (const NodeId id :
         largest_parts(graph, stage->roots(), [&](NodeId one) { return of_dt.contains(one); })) {
      if (is_leaf(graph[id].op) || replaced.contains(id)) continue;
      adaptive.followers.push_back(id);
      replaced[id] = graph.scalar(program.new_scalar());
    }
    substitute_in(graph, *stage, replaced);
  }
}

}  // namespace halocline
