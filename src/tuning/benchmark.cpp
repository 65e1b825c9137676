#include "tuning/benchmark.hpp"

#include "convolve/chunk_plan.hpp"
#include "kernels/parallel.hpp"
#include "math/noise.hpp"
#include "runtime/rank_memory.hpp"
#include "support/stopwatch.hpp"
#include "tuning/repeats.hpp"

namespace halocline {
namespace {

/// Collective: on the slowest rank.
double seconds_for(const Communicator& communicator, const std::function<void()>& action) {
  communicator.barrier();
  const Stopwatch watch;
  action();
  return communicator.maximum(watch.seconds());
}

double median_seconds(const Communicator& communicator, const std::function<void()>& action) {
  return median_try([&] { return seconds_for(communicator, action); });
}

/// A second step would begin with the solution, so each repeat starts afresh.
double seconds_for_only_step(const Case& problem, Machine& machine, const SolverOptions& options) {
  return median_try([&] {
    Simulation simulation(problem, machine, options);
    return seconds_for(machine.communicator, [&] { simulation.advance(1); });
  });
}

}  // namespace

void fill_with_noise(Device& device, std::byte* cells, Index count, Precision precision) {
  with_type(precision, [&]<class T>(T) {
    std::vector<T> pattern(1'000'003);
    for (std::size_t k = 0; k < pattern.size(); ++k)
      pattern[k] = math::random<T>(0, static_cast<double>(k), 0, 0, 0);
    for (Index first = 0; first < count; first += std::ssize(pattern)) {
      device.copy(cells + first * bytes_of(precision), pattern.data(),
                  std::min<Index>(count - first, std::ssize(pattern)) * bytes_of(precision), Stream::Compute);
    }
    device.finish(Stream::Compute);
  });
}

double copy_bandwidth(Machine& machine) {
  Device& device = *machine.device;
  // Far more than any cache, and enough copies to hide starting them.
  const double wanted = device.traits().timing_bytes / machine.sharers;
  const int copies = device.traits().is_asynchronous ? 20 : 2;
  const auto bytes =
      static_cast<Index>(machine.communicator.minimum(std::min(wanted, memory_per_rank(machine) / 4)));
  const Memory from = device.allocate(bytes);
  const Memory to = device.allocate(bytes);
  const Layout layout{{{}, {bytes, 1, 1}}, 1};
  const auto copy = [&](const Memory& source, const Memory& target) {
    if (!device.traits().shares_host_memory) {
      device.copy(target.get(), source.get(), bytes, Stream::Compute);
      return;
    }
    const BoxCopy whole{{source.get(), layout}, {target.get(), layout}, layout.stored};
    copy_in_parallel({&whole, 1}, machine.target.threads);
  };
  const auto there_and_back = [&] {
    for (int k = 0; k < copies; k += 2) {
      copy(from, to);
      copy(to, from);
    }
    device.finish(Stream::Compute);
  };
  there_and_back();
  return 2.0 * copies * static_cast<double>(bytes) * machine.communicator.size() /
         median_seconds(machine.communicator, there_and_back);
}

BenchmarkResult run_benchmark(const Case& problem, Machine& machine, const SolverOptions& options,
                              double bandwidth, double most_seconds) {
  const Communicator& communicator = machine.communicator;
  const Program& program = problem.program;
  const bool solves_once = !program.solves.empty() && problem.steps == 1;
  double seconds = solves_once ? seconds_for_only_step(problem, machine, options) : 0;
  Simulation simulation(problem, machine, options);
  BenchmarkResult result{.depth = simulation.plan().depth, .steps = 1};
  const auto one_pass = [&] { simulation.advance(result.depth, false); };
  one_pass();
  if (!solves_once) {
    const double passes = std::min(most_seconds / seconds_for(communicator, one_pass), 1e9);
    result.steps =
        std::clamp<Index>(problem.steps, 1, result.depth * std::max<Index>(1, static_cast<Index>(passes)));
    seconds = median_seconds(communicator, [&] { simulation.advance(result.steps, false); });
  }
  for (const auto& [name, value] : simulation.state_scalars()) {
    if (name.starts_with("iterations.")) result.iterations[split(name, '.')[1]] = static_cast<Index>(value);
  }

  const double cells = volume(program.grid.domain.size);
  const auto cell_bytes = static_cast<double>(bytes_of(program.precision));
  result.gcells_per_second = cells * static_cast<double>(result.steps) / seconds / 1e9;
  double arrays = 0;
  for (const Round step = fused_steps(program, 1); const Value& value : step.passes[0].values)
    arrays += value.array >= 0 ? region_share(value.region, program.grid.domain.size) : 0;
  result.roofline = bandwidth / (arrays * cell_bytes) / 1e9;
  result.copies = communicator.sum(static_cast<double>(simulation.device_bytes())) / (cells * cell_bytes);
  return result;
}

BenchmarkResult run_benchmark(const FilterJob& job, Machine& machine, const SolverOptions& options,
                              double bandwidth, double most_seconds) {
  constexpr double most_repeats = 100;
  const Communicator& communicator = machine.communicator;
  Device& device = *machine.device;
  const auto kernels = filter_kernels(machine, options);
  RecipeRunner runner(recipe_for(job), *kernels);
  const Slab wanted = as_slab(share_of_grid(runner.cutting(), communicator).first, job.shape.size());
  const bool has_cells = cells_in(wanted.count) > 0;
  const Index stored = has_cells ? cells_in(runner.cutting().stored_for(wanted).count) : 0;
  const Index pitch = round_up(stored * bytes_of(job.precision), 256);
  const double bytes = runner.own_bytes() + static_cast<double>((2 + runner.spare_arrays()) * pitch);
  Memory arrays = no_memory();
  communicator.agree([&] {
    runner.load();
    arrays = device.allocate((2 + runner.spare_arrays()) * pitch);
    fill_with_noise(device, arrays.get(), stored, job.precision);
  });

  BenchmarkResult result{.steps = 1};
  const auto repeat = [&] {
    for (Index k = 0; k < result.steps && has_cells; ++k)
      runner.run(wanted, {{arrays.get()}, arrays.get() + pitch, arrays.get() + 2 * pitch, pitch});
    device.finish(Stream::Compute);
  };
  repeat();
  result.steps =
      static_cast<Index>(std::clamp(most_seconds / seconds_for(communicator, repeat), 1.0, most_repeats));
  const auto cells = static_cast<double>(cells_in(job.shape));
  const auto cell_bytes = static_cast<double>(bytes_of(job.precision));
  result.gcells_per_second =
      cells * static_cast<double>(result.steps) / median_seconds(communicator, repeat) / 1e9;
  result.roofline = bandwidth / (2 * cell_bytes) / 1e9;
  result.copies = communicator.sum(bytes) / (cells * cell_bytes);
  return result;
}

}  // namespace halocline
