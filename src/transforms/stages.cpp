#include "transforms/stages.hpp"

#include <ranges>
#include <set>

#include "ir/weighted_sum.hpp"

namespace halocline {
namespace {

/// Drops the results that nothing left by the sequence depends on. Returns the versions that are read or
/// left.
std::set<VersionId> prune(const Program& program, Sequence& sequence) {
  const Graph& graph = program.graph;
  std::set<VersionId> versions;
  std::set<ScalarId> scalars(program.carried_scalars.begin(), program.carried_scalars.end());
  for (const Carry& carry : sequence.carries) versions.insert(carry.from);
  std::vector<Stage> kept;
  for (Stage& stage : std::views::reverse(sequence.stages)) {
    const auto dropped = std::erase_if(stage.results, [&](const Result& result) {
      return stage.stores()
                 ? !versions.contains(result.version())
                 : std::holds_alternative<ScalarId>(result.target) && !scalars.contains(result.scalar());
    });
    if (stage.results.empty()) continue;
    kept.push_back(dropped > 0 ? make_stage(graph, stage.kind, stage.results, stage.time) : std::move(stage));
    for (const NodeId id : graph.reachable(kept.back().roots())) {
      if (graph[id].op == Op::Load) versions.insert(graph[id].version());
      if (graph[id].op == Op::Scalar) scalars.insert(graph[id].scalar());
    }
  }
  sequence.stages.assign(kept.rbegin(), kept.rend());
  return versions;
}

bool decides_step_size(const Program& program, VersionId version) {
  return program.adaptive && program.adaptive->measure.reads(version);
}

bool is_observed(const Program& program, VersionId version) {
  return program.measure.reads(version) || decides_step_size(program, version) ||
         std::ranges::any_of(program.probes,
                             [&](const Probe& probe) { return probe.sampling.reads(version); }) ||
         std::ranges::any_of(program.quantities, [&](const Quantity& quantity) {
           return quantity.version == version || quantity.making.reads(version);
         });
}

/// Beyond these sizes a stage would not fit the time-blocked kernels, or would spill registers.
bool is_modest(const Stage& stage) {
  constexpr std::size_t most_results = 32;
  constexpr int most_cost = 1200;
  return stage.results.size() <= most_results && stage.taps() <= longest_inline_sum &&
         stage.cost <= most_cost;
}

std::optional<Stage> merged(Program& program, const Stage& first, const Stage& second) {
  Graph& graph = program.graph;
  if (!first.stores() || !second.stores() || first.time != second.time || !is_modest(first) ||
      !is_modest(second))
    return std::nullopt;
  const auto maker_of = [&](VersionId version) {
    return std::ranges::find(first.results, version, &Result::version);
  };
  bool related = false;
  for (const StageInput& input : second.inputs) {
    const bool depends = maker_of(input.version) != first.results.end();
    if (depends && input.extent != Extent{}) return std::nullopt;
    related = related || depends || first.reads(input.version);
  }
  if (!related) return std::nullopt;
  std::vector<Result> results = first.results;
  for (Result result : second.results) {
    result.node = graph.rewrite(result.node, [&](const Node& leaf) {
      const auto maker = leaf.op == Op::Load ? maker_of(leaf.version()) : first.results.end();
      return maker == first.results.end() ? graph.insert(leaf) : maker->node;
    });
    results.push_back(result);
  }
  Stage both = make_stage(graph, StageKind::Store, std::move(results), first.time);
  if (!is_modest(both)) return std::nullopt;
  return both;
}

void merge_neighbours(Program& program, Sequence& sequence) {
  std::vector<Stage> stages;
  for (Stage& stage : sequence.stages) {
    if (auto both = stages.empty() ? std::nullopt : merged(program, stages.back(), stage)) {
      stages.back() = std::move(*both);
    } else {
      stages.push_back(std::move(stage));
    }
  }
  sequence.stages = std::move(stages);
  prune(program, sequence);
}

void split_out_sums(Program& program, Sequence& sequence) {
  Graph& graph = program.graph;
  std::vector<Stage> stages;
  for (Stage& stage : sequence.stages) {
    std::unordered_map<NodeId, NodeId> stored;
    if (!stage.is_sparse() && !as_weighted_sum(graph, stage)) {
      for (const auto& [last, sum] : long_sums(graph, stage.roots())) {
        const VersionId version = program.versions.add({program.versions[sum.version].field});
        stages.push_back(make_stage(graph, StageKind::Store, {{last, version}}, stage.time));
        stored[last] = graph.load(version, program.precision);
      }
    }
    substitute_in(graph, stage, stored);
    stages.push_back(std::move(stage));
  }
  sequence.stages = std::move(stages);
}

}  // namespace

void split_out_sums(Program& program) {
  program.graph = program.graph.with_more_room();
  for (Sequence* sequence : {&program.setup, &program.step, &program.measure})
    split_out_sums(program, *sequence);
  if (program.closing_step) split_out_sums(program, *program.closing_step);
  for (Quantity& quantity : program.quantities) split_out_sums(program, quantity.making);
}

void drop_unneeded(Program& program) {
  Sequence whole = program.step;
  prune(program, whole);
  std::erase_if(whole.carries, [&](const Carry& carry) {
    return !program.field_of(carry.to).assigned && !whole.reads(carry.to) && !is_observed(program, carry.to);
  });
  std::erase_if(program.setup.carries, [&](const Carry& carry) { return !whole.leaves(carry.to); });
  prune(program, program.setup);

  // Any step may be followed by the closing step, so it must leave all that the closing step reads.
  const std::set<VersionId> needed = prune(program, whole);
  program.step = whole;
  if (std::erase_if(program.step.carries, [&](const Carry& carry) {
        return !needed.contains(carry.to) && !decides_step_size(program, carry.to);
      }) > 0) {
    prune(program, program.step);
    program.closing_step = std::move(whole);
  }
}

void join_sources(Program& program) {
  std::map<ListId, const Stage*> samples;
  std::map<ListId, Stage> joined;
  std::set<VersionId> added_to;
  for (const Stage& stage : program.step.stages) {
    if (stage.kind == StageKind::Sample) samples[stage.results[0].list()] = &stage;
    if (stage.kind != StageKind::Inject) continue;
    const Result& injection = stage.results[0];
    const Stage& sample = *samples.at(injection.list());
    if (std::ranges::any_of(added_to, [&](VersionId version) { return sample.reads(version); })) return;
    const VersionId version = program.graph[injection.node].version();
    added_to.insert(version);
    joined[injection.list()] = make_stage(program.graph, StageKind::Source,
                                          {{injection.node, version}, sample.results[0]}, sample.time);
  }
  program.dense_sources = std::move(joined);
}

void merge_stages(Program& program) {
  program.graph = program.graph.with_more_room();
  merge_neighbours(program, program.setup);
  merge_neighbours(program, program.step);
  if (program.closing_step) merge_neighbours(program, *program.closing_step);
}

}  // namespace halocline
