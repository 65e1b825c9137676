#include "solver/benchmark.hpp"

#include "core/stopwatch.hpp"
#include "kernels/parallel.hpp"

namespace halocline {
namespace {

/// On the slowest rank.
double seconds_for(const Communicator& communicator, const std::function<void()>& action) {
  communicator.barrier();
  const Stopwatch watch;
  action();
  return communicator.maximum(watch.seconds());
}

double median_seconds(const Communicator& communicator, const std::function<void()>& action) {
  std::array<double, 3> repeats{};
  for (double& seconds : repeats) seconds = seconds_for(communicator, action);
  std::ranges::sort(repeats);
  return repeats[1];
}

}  // namespace

double copy_bandwidth(Machine& machine) {
  Device& device = *machine.device;
  // Far more than any cache, and enough copies to hide starting them.
  const double wanted = (device.is_host() ? 0x1p29 : 0x1p31) / machine.sharers;
  const int copies = device.is_host() ? 2 : 20;
  const auto bytes =
      static_cast<Index>(machine.communicator.minimum(std::min(wanted, memory_per_rank(machine) / 4)));
  const Memory from = device.allocate(bytes);
  const Memory to = device.allocate(bytes);
  const Layout layout{{{}, {bytes, 1, 1}}, 1};
  const auto copy = [&](const Memory& source, const Memory& target) {
    if (!device.is_host()) {
      device.copy(target.get(), source.get(), bytes, Lane::Main);
      return;
    }
    const BoxCopy whole{{source.get(), layout}, {target.get(), layout}, layout.stored};
    copy_in_parallel({&whole, 1}, machine.target.threads);
  };
  const auto there_and_back = [&] {
    for (int k = 0; k < copies; ++k) k % 2 == 0 ? copy(from, to) : copy(to, from);
    device.finish(Lane::Main);
  };
  there_and_back();
  return 2.0 * copies * static_cast<double>(bytes) * machine.communicator.size() /
         median_seconds(machine.communicator, there_and_back);
}

BenchmarkResult run_benchmark(const Case& problem, Machine& machine, const SolverOptions& options,
                              double bandwidth, double most_seconds) {
  const Communicator& communicator = machine.communicator;
  const Program& program = problem.program;
  Simulation simulation(problem, machine, options);
  BenchmarkResult result{.depth = simulation.plan().depth};
  const auto one_pass = [&] { simulation.advance(result.depth, false); };
  one_pass();
  const double passes = std::min(most_seconds / seconds_for(communicator, one_pass), 1e9);
  result.steps =
      std::clamp<Index>(problem.steps, 1, result.depth * std::max<Index>(1, static_cast<Index>(passes)));
  const double seconds = median_seconds(communicator, [&] { simulation.advance(result.steps, false); });

  const double cells = volume(program.grid.domain.size);
  const auto cell_bytes = static_cast<double>(bytes_of(program.precision));
  result.gcells_per_second = cells * static_cast<double>(result.steps) / seconds / 1e9;
  result.roofline =
      bandwidth / (static_cast<double>(fused_steps(program, 1).passes[0].arrays()) * cell_bytes) / 1e9;
  result.copies = communicator.sum(static_cast<double>(simulation.device_bytes())) / (cells * cell_bytes);
  return result;
}

}  // namespace halocline
