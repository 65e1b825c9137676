#include "kernels/cpu/sweeps.hpp"

#include <fmt/format.h>

#include <set>

#include "ir/weighted_sum.hpp"
#include "kernels/cpu/lane_code.hpp"
#include "kernels/kernel_file.hpp"
#include "support/text.hpp"
#include "transforms/edges.hpp"

namespace halocline {
namespace {

Tap plane_of(const Tap& tap) { return {tap.input, {0, 0, tap.offset[2]}}; }

/// `form` is `stage`, or `stage` with fewer reads.
std::string stage_code(const Graph& graph, const Program& program, const Stage& stage, const Stage& form,
                       const std::string& name, ParameterTable& parameters) {
  const int dims = program.grid.dims;
  const std::vector<Tap> planes = planes_of(stage, dims);
  const auto place_of = [&](const Node& load) {
    const Tap tap{stage.input_index(load.version()), upright(load.offset, dims)};
    return Tap{plane_number(planes, tap), tap.offset};
  };
  return sweep_function(graph, program, {name, form.roots(), place_of, prefetches_of(stage)}, parameters);
}

std::string ghost_code(const Program& program, const Face& face, const std::string& name,
                       ParameterTable& parameters) {
  return sweep_function(program.graph, program,
                        {name, {face.ghost}, [](const Node& /*image*/) { return Tap{}; }}, parameters);
}

std::string sum_code(const Stage& stage, const WeightedSum& sum, int dims, const std::string& name) {
  const std::vector<Tap> planes = planes_of(stage, dims);
  std::string table;
  for (const auto& [offset, weight] : sum.taps) {
    const Tap tap{0, upright(offset, dims)};
    table += fmt::format("    {{{}, {}, {}}},\n", plane_number(planes, tap), tap.offset[0], tap.offset[1]);
  }
  return fmt::format(R"(static const SumTap {0}_taps[] = {{
{1}}};
HC_EXPORT void {0}(const Sweep* sweep) {{ run_weighted_sum<Real>(*sweep, {0}_taps); }}

)",
                     name, table);
}

/// Names the stages that run on the grid, and returns one for each name. The closing step repeats most of the
/// step's.
std::vector<const Stage*> name_stages(const Program& program, SharedValues& shared,
                                      std::map<const Stage*, std::string>& names) {
  std::map<std::pair<StageKind, std::vector<NodeId>>, std::size_t> numbers;
  std::vector<const Stage*> distinct;
  const auto add = [&](const Stage& stage) {
    const auto [known, is_new] = numbers.emplace(std::pair{stage.kind, stage.roots()}, numbers.size());
    names[&stage] = fmt::format("stage{}", known->second);
    if (is_new) distinct.push_back(&stage);
  };
  for (const auto& [title, sequence] : program.sequences()) {
    for (const Stage& stage : sequence->stages) {
      if (!stage.is_sparse() && shared.parts_of(stage).empty()) add(stage);
      for (const StagePart& part : shared.parts_of(stage)) add(part.stage);
    }
  }
  for (const auto& [list, stage] : program.dense_sources) add(stage);
  return distinct;
}

}  // namespace

std::vector<Tap> planes_of(const Stage& stage, int dims) {
  std::set<Tap> planes;
  for (const Tap& tap : taps_of(stage, dims)) planes.insert(plane_of(tap));
  return {planes.begin(), planes.end()};
}

int plane_number(const std::vector<Tap>& planes, const Tap& tap) {
  return static_cast<int>(std::ranges::lower_bound(planes, plane_of(tap)) - planes.begin());
}

bool may_run_from_table(const Stage& stage) {
  constexpr std::size_t most_taps_written_out = 20;
  return stage.inputs.size() == 1 && stage.inputs[0].taps.size() > most_taps_written_out;
}

SweepCode::SweepCode(const Program& program, Graph& graph, SharedValues& shared) {
  const int dims = program.grid.dims;
  std::string body = fmt::format("using Real = {};\n\n", type_name(program.precision));
  Index work = 0;
  for (const Stage* stage : name_stages(program, shared, stages)) {
    const std::string& name = stages.at(stage);
    if (stage->kind == StageKind::Source) {
      // The sweep only copies, and the few listed cells are added to afterwards.
      body += stage_code(graph, program, *stage, make_stage(graph, StageKind::Store, {stage->results[0]}),
                         name, parameters[name]);
      continue;
    }
    if (const auto sum = as_weighted_sum(graph, *stage); sum && may_run_from_table(*stage)) {
      body += sum_code(*stage, *sum, dims, name);
      parameters[name].add(sum->weights(), program.precision);
      continue;
    }
    const auto size = std::ssize(graph.reachable(stage->roots()));
    work += size * size;
    const bool pins = has_pins(graph, *stage);
    const Stage plain = pins ? away_from_edges(graph, *stage) : *stage;
    body += stage_code(graph, program, *stage, plain, name, parameters[name]);
    if (!pins) continue;
    body += stage_code(graph, program, *stage, *stage, name + "_pinned", parameters[name + "_pinned"]);
    layers[name] = upright(pinned_layers(graph, *stage), dims);
  }
  for (const Field& field : program.fields) {
    for (const Side side : sides(dims)) {
      const Face& face = field.boundary[side];
      const std::string name = fmt::format("ghost{}", ghosts.size());
      if (face.ghost != no_node && ghosts.emplace(face.ghost, name).second)
        body += ghost_code(program, face, name, parameters[name]);
    }
  }
  // At full effort GCC's time grows with the square of a loop's length, to minutes for a thousand reads.
  constexpr Index most_work = 4'000'000;
  const std::string effort = work <= most_work ? "" : R"(#ifndef __clang__
#pragma GCC optimize("O1", "tree-vectorize", "no-tree-ter", "fp-contract=off", "no-trapping-math", "no-math-errno")
#endif
)";
  text = effort + kernel_file({"kernels/cpu/sweep.hpp"}, body);
}

Sweeps::Sweeps(const Program& program, const SweepCode& code, const std::string& binary) : library_(binary) {
  const int dims = program.grid.dims;
  const auto load = [&](const std::string& name) {
    if (!code.parameters.contains(name)) return LoadedSweep{};
    return LoadedSweep{library_.find<SweepFunction>(name), code.parameters.at(name).values()};
  };
  for (const auto& [stage, name] : code.stages)
    stages_[stage] = {planes_of(*stage, dims), load(name), load(name + "_pinned"),
                      code.layers.contains(name) ? code.layers.at(name) : Offset{}};
  for (const Probe& probe : program.probes) {
    const Stage& sampling = probe.sampling.stages.back();
    stages_[&sampling] = {planes_of(sampling, dims)};
  }
  for (const Field& field : program.fields) {
    auto& ghosts = ghosts_[ghosts_.add({})];
    for (const Side side : sides(dims)) {
      const Face& face = field.boundary[side];
      if (face.ghost == no_node) continue;
      ghosts[face_number(upright(side, dims))] = {face.fold, load(code.ghosts.at(face.ghost)),
                                                  is_number(program.graph[face.ghost].op)};
    }
  }
}

}  // namespace halocline
