#include "transforms/invariants.hpp"

#include <set>

#include "transforms/coefficients.hpp"
#include "transforms/variation.hpp"

namespace halocline {
namespace {

using Coefficients = std::map<VersionId, VersionId>;

/// Terms that have coefficients in common, and so are hoisted together or not at all.
struct Family {
  std::set<VersionId> coefficients;
  std::set<NodeId> terms;
};

/// The largest terms that are dear, read a coefficient at the cell itself, and are the same on every step.
std::vector<NodeId> invariant_terms(const Program& program, const Coefficients& coefficients,
                                    const std::vector<NodeId>& roots) {
  constexpr int least_cost = 10;
  const Graph& graph = program.graph;
  std::set<NodeId> invariant{no_node};
  for (const NodeId id : graph.reachable(roots)) {
    const Node& node = graph[id];
    const bool is_fixed =
        node.op == Op::Load && node.offset == Offset{} && coefficients.contains(node.version());
    const bool passes_on =
        !is_leaf(node.op) && node.op != Op::Random &&
        std::ranges::all_of(node.operands, [&](NodeId one) { return invariant.contains(one); });
    if (is_fixed || passes_on || is_number(node.op) || node.op == Op::Position) invariant.insert(id);
  }
  std::vector<NodeId> terms = largest_parts(graph, roots, [&](NodeId id) { return invariant.contains(id); });
  std::erase_if(terms, [&](NodeId id) {
    return graph[id].type != program.precision || !graph.has_data(id) || whole_cost(graph, id) < least_cost;
  });
  return terms;
}

std::vector<Family> families_of(const Graph& graph, const std::vector<NodeId>& terms) {
  std::vector<Family> families;
  for (const NodeId term : terms) {
    Family joined{graph.versions_read({term}), {term}};
    std::erase_if(families, [&](const Family& other) {
      const auto is_common = [&](VersionId version) { return joined.coefficients.contains(version); };
      if (std::ranges::none_of(other.coefficients, is_common)) return false;
      joined.coefficients.insert(other.coefficients.begin(), other.coefficients.end());
      joined.terms.insert(other.terms.begin(), other.terms.end());
      return true;
    });
    families.push_back(std::move(joined));
  }
  return families;
}

/// What a step costs in instructions. To read an array takes about as long as 40, on a CPU as on a GPU.
int price_of(Graph& graph, const Sequence& step, const std::unordered_map<NodeId, NodeId>& replaced) {
  constexpr int for_an_array = 40;
  int price = 0;
  std::set<VersionId> read;
  for (Stage stage : step.stages) {
    if (stage.is_sparse()) continue;
    substitute_in(graph, stage, replaced);
    price += stage.cost;
    for (const StageInput& input : stage.inputs) read.insert(input.version);
  }
  return price + for_an_array * static_cast<int>(read.size());
}

void add_to_setup(Program& program, const Coefficients& coefficients, NodeId term, VersionId hoisted) {
  Graph& graph = program.graph;
  const NodeId value = graph.rewrite(term, [&](const Node& leaf) {
    return leaf.op == Op::Load ? graph.load(coefficients.at(leaf.version()), leaf.type) : graph.insert(leaf);
  });
  const VersionId made = program.versions.add({program.versions[hoisted].field});
  program.setup.stages.push_back(make_stage(graph, StageKind::Store, {{value, made}}));
  program.setup.carries.push_back({hoisted, made});
  program.step.carries.push_back({hoisted, hoisted});
  if (program.closing_step) program.closing_step->carries.push_back({hoisted, hoisted});
}

}  // namespace

void hoist_invariants(Program& program) {
  // Each family takes a look at the whole step.
  constexpr std::size_t most_families = 32;
  const Coefficients coefficients = fixed_coefficients(program);
  if (coefficients.empty()) return;
  Graph& graph = program.graph = program.graph.with_more_room();
  std::vector<NodeId> roots;
  for (const Stage& stage : program.step.stages) {
    if (!stage.is_sparse()) std::ranges::copy(stage.roots(), std::back_inserter(roots));
  }
  std::vector<Family> families = families_of(graph, invariant_terms(program, coefficients, roots));
  families.resize(std::min(families.size(), most_families));
  for (const Family& family : families) {
    std::unordered_map<NodeId, NodeId> replaced;
    for (const NodeId term : family.terms) {
      const VersionId hoisted = program.versions.add({program.versions[*family.coefficients.begin()].field});
      replaced[term] = graph.load(hoisted, program.precision);
    }
    if (price_of(graph, program.step, replaced) >= price_of(graph, program.step, {})) continue;
    if (!program.unhoisted) program.unhoisted = {program.setup, program.step, program.closing_step};
    for (const NodeId term : family.terms)
      add_to_setup(program, coefficients, term, graph[replaced.at(term)].version());
    for (Stage* stage : program.stepping_stages()) substitute_in(graph, *stage, replaced);
  }
}

}  // namespace halocline
