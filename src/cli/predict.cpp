#include <fmt/format.h>

#include <cmath>
#include <set>

#include "cli/assumed_machine.hpp"
#include "cli/scaled_case.hpp"
#include "io/results/result_directory.hpp"
#include "runtime/cores.hpp"
#include "runtime/network_probe.hpp"
#include "runtime/rank_memory.hpp"
#include "scaling/projection.hpp"
#include "solver/open_case.hpp"
#include "solver/output_size.hpp"
#include "tuning/repeats.hpp"
#include "tuning/step_model.hpp"

namespace halocline::cli {
namespace {

/// Puts in what is given, and says where each figure is from.
std::string settle(Link& link, const GivenLink& given, const Machine& machine) {
  const std::string origin =
      link.is_measured ? fmt::format("measured here through {}{}", machine.transport->name(),
                                     machine.communicator.size() == 1 ? ", from the GPU to itself" : "")
                       : "assumed";
  link = {given.latency.value_or(link.latency), given.bandwidth.value_or(link.bandwidth)};
  return fmt::format("a latency of {} us ({}) and {} GB/s ({})", format_figure(1e6 * link.latency, 2),
                     given.latency ? "given" : origin, format_figure(link.bandwidth / 1e9),
                     given.bandwidth ? "given" : origin);
}

Network network_for(const PredictCommand& command, Machine& machine, const KnownGpu* card,
                    scaling::Facts& facts) {
  constexpr double thoroughly = 0.05;
  const Network& brief = machine.target.network;
  if (brief.near.is_measured || brief.far.is_measured)
    machine.target.network = measure_network(machine, thoroughly);
  Network network = likely_network(machine, card, command.nodes);
  // Where nothing is said of nodes, one link is all that has been given.
  const auto& [latency, bandwidth] = command.within_node;
  const bool has_nodes =
      command.nodes.gpus_per_node + command.nodes.ranks_per_node > 0 || latency || bandwidth;
  facts.emplace_back("nodes",
                     counted(network.ranks_per_host, network.is_asynchronous ? "GPU" : "rank") + " each");
  facts.emplace_back("link within a node",
                     settle(network.near, has_nodes ? command.within_node : command.between_nodes, machine));
  facts.emplace_back("link between nodes", settle(network.far, command.between_nodes, machine));
  return network;
}

Forecast forecast_for(const PredictCommand& command, Machine& machine, const KnownGpu* card,
                      scaling::Facts& facts) {
  const std::string device = card != nullptr ? card->description() + " is assumed" : machine.device->name();
  std::string kernels = fmt::format("timed on each count's subdomain, on up to {} at once ({})",
                                    counted(machine.communicator.size(), "rank"), device);
  if (card != nullptr) kernels = fmt::format("not timed, but estimated by the cost model ({})", device);
  if (command.rate) kernels = fmt::format("{:g} Gcell/s for a rank (given; {})", *command.rate, device);
  facts.emplace_back("kernels", kernels);
  Forecast forecast{machine.target, memory_per_rank(machine)};
  if (card != nullptr)
    forecast = {{.backend = BackendKind::Cuda, .limits = card->limits}, card->memory(), card->costs()};
  if (command.rate) forecast.rate = *command.rate * 1e9;
  forecast.target.network = network_for(command, machine, card, facts);
  return forecast;
}

/// Other depths first, and then other splits at the best of those.
StepEstimate best_choice(StepModel& model, const ScaledCase& scaled, const PredictCommand& command, int ranks,
                         const StepEstimate& usual) {
  constexpr double beyond_noise = 0.9;
  const Program& program = scaled.problem.program;
  StepEstimate best = usual;
  const auto consider = [&](Offset split, int depth) {
    const StepEstimate other = model.estimate(scaled.problem, ranks, split, depth);
    if (other.seconds < beyond_noise * best.seconds &&
        (other.depth != best.depth || other.split != best.split))
      best = other;
  };
  // A rate that is given holds for one depth.
  if (command.flags.solver.depth == 0 && !command.rate && can_fuse_steps(program)) {
    for (const int depth : std::set{std::max(1, usual.depth / 2), 2 * usual.depth}) {
      if (depth != usual.depth) consider(usual.split, depth);
    }
  }
  if (scaled.split != Offset{}) return best;
  Offset uncut;
  for (int axis = 0; axis + 1 < program.grid.dims; ++axis) {
    uncut[axis] = 1;
    if (best.split[axis] > 1 && partition_for(program, ranks, uncut).idle_ranks() == 0)
      consider(uncut, best.depth);
  }
  return best;
}

scaling::ProjectedPoint project(StepModel& model, const ScaledCase& scaled, const PredictCommand& command,
                                int ranks) {
  const int dims = scaled.problem.program.grid.dims;
  const auto estimate = [&] {
    return model.estimate(scaled.problem, ranks, scaled.split, command.flags.solver.depth);
  };
  // One timing is so short that a slow spell, or an unlucky place in memory, can take all of it.
  const StepEstimate usual =
      model.times_kernels() ? median_try(estimate, &StepEstimate::seconds) : estimate();
  scaling::ProjectedPoint point{.ranks = ranks,
                                .split = split_flag(usual.split, dims),
                                .depth = usual.depth,
                                .bytes_per_rank = usual.bytes_per_rank,
                                .output_bytes = output_size(scaled.problem).total()};
  if (!std::isfinite(usual.seconds)) return point;
  point.seconds = usual.seconds * static_cast<double>(scaled.problem.steps);
  point.exposed = usual.exposed / usual.seconds;
  const StepEstimate best = best_choice(model, scaled, command, ranks, usual);
  Names flags;
  if (best.split != usual.split) flags.push_back("--split " + split_flag(best.split, dims));
  if (best.depth != usual.depth) flags.push_back(fmt::format("--depth {}", best.depth));
  point.advice = joined(flags, " ");
  point.saving = 1 - best.seconds / usual.seconds;
  return point;
}

}  // namespace

ExitStatus execute(const PredictCommand& command, const Console& console) {
  const Communicator& communicator = console.communicator;
  const Case base = open_case(communicator, command.scaling.path, command.flags.overrides);
  scaling::Projection projection{.name = base.name,
                                 .kind = command.scaling.kind.value_or(scaling::Kind::Strong),
                                 .case_text = base.text};
  const fs::path directory = study_directory(command.scaling, base);
  std::optional<scaling::Study> measured;
  communicator.on_root([&] {
    if (base.steps == 0 || base.program.step.stages.empty())
      throw InputError("the case has no steps to time");
    check_writable(directory);
    if (!command.measured.empty()) measured = scaling::read_study(command.measured, projection.kind);
    if (measured) console.warn_of_each(measured->warnings);
  });

  SolverOptions options = with_implied_backend(command.flags.solver, command.nodes);
  options.threads = std::max(options.threads, 1);
  const KnownGpu* card =
      assumed_gpu(options, command.nodes,
                  options.backend == BackendKind::Cuda && !communicator.any(count_gpus().count == 0));
  if (card != nullptr) options = {.backend = BackendKind::Reference, .threads = 1};
  Machine machine = open_machine(communicator, options);
  console.warn_of_each(machine.warnings);
  if (card == nullptr && shares_hardware(machine))
    console.warn("ranks share a core or a GPU here, so what is measured will be too slow");
  const Forecast forecast = forecast_for(command, machine, card, projection.facts);
  projection.ranks_per_node = forecast.target.network.ranks_per_host;
  projection.has_gpus = forecast.target.backend == BackendKind::Cuda;
  if (projection.kind == scaling::Kind::Strong)
    projection.facts.emplace_back("output", output_size(base).text());
  StepModel model(machine, forecast);
  for (const int ranks : command.scaling.ranks)
    projection.points.push_back(project(
        model, scale_case(communicator, command.scaling, command.flags, base, ranks, true), command, ranks));
  communicator.on_root([&] {
    const std::string text = write_projection(projection, measured, directory);
    console.line(fmt::format("{}\nThe report is {}", text, (directory / "projection.html").string()));
  });
  return ExitStatus::Done;
}

}  // namespace halocline::cli
