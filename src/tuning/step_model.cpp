#include "tuning/step_model.hpp"

#include <fmt/format.h>

#include <cmath>

#include "runtime/backends.hpp"
#include "runtime/rank_memory.hpp"
#include "schedule/timetable.hpp"
#include "schedule/traffic.hpp"
#include "support/stopwatch.hpp"
#include "tuning/benchmark.hpp"
#include "tuning/repeats.hpp"

namespace halocline {
namespace {

/// The cells that a pass computes, overlaps included, for each cell of the subdomain and each stage.
double redundancy(const Domain& domain, const Box& subdomain, const Pass& pass) {
  double cells = 0;
  for (const Task& task : pass.tasks) cells += volume(domain.with_halo(subdomain, task.halo).size());
  return cells / volume(subdomain.size()) / static_cast<double>(pass.tasks.size());
}

double seconds_for_a_launch(Device& device, const ReadyLaunch& launch) {
  const auto mean_of = [&](int count) {
    const Stopwatch watch;
    for (int k = 0; k < count; ++k) launch(0);
    device.finish(Stream::Compute);
    return watch.seconds() / count;
  };
  const auto count = static_cast<int>(std::clamp(0.01 / mean_of(1), 1.0, 200.0));
  return median_try<5>([&] { return mean_of(count); });
}

}  // namespace

double StepModel::kernel_seconds(const Program& program, const Partition& partition, Backend& backend,
                                 const Round& round, std::size_t pass) {
  const Domain& domain = partition.domain;
  const Box subdomain = partition.subdomain(middle_rank(partition));
  if (forecast_.rate) {
    const auto dense =
        std::ranges::count_if(round.passes, [](const Pass& one) { return !one.first_stage().is_sparse(); });
    return volume(subdomain.size()) * round.steps * redundancy(domain, subdomain, round.passes[pass]) /
           *forecast_.rate / static_cast<double>(dense);
  }
  if (const auto& costs = forecast_.costs) {
    const Estimate estimate = estimate_of(backend, round.passes[pass]);
    return 1e-9 * (volume(subdomain.size()) * costs->nanoseconds(estimate.work) /
                       forecast_.target.limits.multiprocessors +
                   estimate.launches * costs->launch_nanoseconds);
  }
  // A slab stands for a subdomain that would take long, and is still far larger than any cache.
  Device& device = *machine_.device;
  const int slowest = program.grid.dims - 1;
  const double most_cells = device.traits().timing_bytes / sizeof(double);
  const auto layers = static_cast<Index>(
      std::ceil(most_cells / volume(subdomain.size()) * static_cast<double>(subdomain.size()[slowest])));
  const Offset reach = round.passes[pass].halo().reach();
  const Index thickness = std::max(layers, 16 * reach[slowest]);
  // It keeps clear of the ends, where a kernel might take its indices round.
  const Index first = subdomain.lo[slowest] + reach[slowest];
  const Box slab = first + thickness + reach[slowest] > subdomain.hi[slowest]
                       ? subdomain
                       : with_range(subdomain, slowest, first, first + thickness);
  const bool takes_part = machine_.communicator.rank() < partition.ranks();
  const Layout layout = aligned_layout(domain.with_halo(takes_part ? slab : Box{}, both_ways(reach)),
                                       bytes_of(program.precision));

  const Kernel kernel = backend.load(round)[pass];
  std::vector<Memory> memory;
  std::vector<ArrayView> arrays;
  machine_.communicator.agree([&] {
    for (Index k = 0; k < round.passes[pass].arrays(); ++k) {
      arrays.push_back({memory.emplace_back(device.allocate(layout.bytes())).get(), layout});
      fill_with_noise(device, arrays.back().data, layout.stored.cells(), program.precision);
    }
    for (const Value& value : round.passes[pass].values) {
      if (value.storage.is_mask) arrays[value.array].layout.cell_bytes = 1;
      if (value.replaces != ValueId{})
        arrays[value.array] = arrays[round.passes[pass].values[value.replaces].array];
    }
  });
  const std::array<Accumulator, most_reductions_per_stage> empty;
  const Memory accumulators = upload(device, std::as_bytes(std::span(empty)));
  const Memory scalars = upload(device, std::as_bytes(std::span(program.scalars)));
  const Launch launch{.box = slab,
                      .arrays = arrays,
                      .scalars = reinterpret_cast<const double*>(scalars.get()),
                      .accumulators = round.passes[pass].reduces()
                                          ? reinterpret_cast<Accumulator*>(accumulators.get())
                                          : nullptr};
  const ReadyLaunch ready = takes_part ? kernel(launch) : nullptr;
  machine_.communicator.barrier();
  double seconds = 0;
  // Ranks that spun while they waited would take a share of the others' cores.
  machine_.communicator.agree_asleep([&] {
    if (takes_part) seconds = seconds_for_a_launch(device, ready);
  });
  return machine_.communicator.maximum(seconds) * volume(subdomain.size()) / volume(slab.size());
}

StepModel::RoundTime StepModel::time_of(const Program& program, const Partition& partition, Backend& backend,
                                        const Round& round) {
  const Network& network = forecast_.target.network;
  const CostModel& costs = forecast_.costs ? *forecast_.costs : backend.cost_model();
  const double launch = 1e-9 * costs.launch_nanoseconds;
  const Index on_host = Box{{}, partition.host_parts}.cells();
  const double merging = 2 * (network.near.latency * std::log2(on_host) +
                              network.far.latency * std::log2(partition.ranks() / on_host));
  RoundTime time;
  for (std::size_t index = 0; index < round.passes.size(); ++index) {
    const Pass& pass = round.passes[index];
    const Estimate estimate = estimate_of(backend, pass);
    const double computing =
        pass.first_stage().is_sparse() ? launch : kernel_seconds(program, partition, backend, round, index);
    const ExchangeTime exchange =
        exchange_time(traffic_of(program, partition, network, pass, estimate.wraps), partition, network,
                      {computing, estimate.rim, 1e9 * costs.packed_bytes_per_nanosecond, launch});
    const double exposed = exchange.packing + exchange.waiting + (pass.reduces() ? merging : 0);
    time.seconds += computing + exposed;
    time.exposed += exposed;
  }
  return time;
}

StepEstimate StepModel::estimate(const Case& problem, int ranks, Offset split, int depth) {
  const Program& program = problem.program;
  if (problem.end || program.step.has_loops()) {
    throw SharedError(InputError(
        fmt::format("the time of this case cannot be projected, since {}; measure it with 'halocline scale'",
                    problem.end ? "its steps adapt, and their number is not known"
                                : "its step has a 'solve' or a 'repeat'")));
  }
  const Target& target = forecast_.target;
  Partition partition;
  machine_.communicator.agree([&] { partition = partition_for(program, ranks, split, target.network); });
  const auto backend = make_backend(program, target, partition.largest_subdomain(), {},
                                    shared_builder(machine_.communicator, target.compiler), machine_.gpu());
  const double memory =
      forecast_.memory -
      (target.backend == BackendKind::Cuda ? likely_nccl_bytes(partition, target.network.ranks_per_host) : 0);
  const Plan plan = make_plan(problem, partition, *backend, depth, memory, target.network);
  StepEstimate estimate{partition.parts, plan.depth, plan.bytes_per_rank};
  if (plan.bytes_per_rank > memory) {
    estimate.seconds = infinity();
    return estimate;
  }
  const auto add = [&](const Round& round, double times_a_step) {
    const auto [seconds, exposed] = time_of(program, partition, *backend, round);
    estimate.seconds += seconds * times_a_step;
    estimate.exposed += exposed * times_a_step;
  };
  add(plan.stepping.back(), 1.0 / plan.depth);
  // A rate that is given says nothing of other kernels.
  if (forecast_.rate) return estimate;
  const auto with_both_ends = [&](Index every) {
    return static_cast<double>(ceil_div(problem.steps, every) + 1) / static_cast<double>(problem.steps);
  };
  if (program.adaptive) add(plan.step_size, 1 / static_cast<double>(program.adaptive->every));
  const Timetable timetable(problem);
  add(plan.measure, with_both_ends(problem.output.diagnostics_every > 0 ? problem.output.diagnostics_every
                                                                        : timetable.next_stop(0)));
  add(plan.finite_check, with_both_ends(std::max(steps_between_checks, timetable.next_stop(0))));
  return estimate;
}

}  // namespace halocline
