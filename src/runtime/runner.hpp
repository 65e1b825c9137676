#pragma once

#include "runtime/halo_exchange.hpp"
#include "runtime/phase_clock.hpp"
#include "runtime/sample_buffers.hpp"
#include "schedule/binding.hpp"

namespace halocline {

/// Where a round is to run.
struct Workplace {
  Box box;
  std::function<ArrayView(BufferId)> view;
  /// Without it the box stands alone: its inputs have the whole round's halo, early passes compute what later
  /// ones read beyond it, and reductions are of the box only.
  HaloExchange* exchange = nullptr;
  /// For a round with sources or probes.
  SampleBuffers* samples = nullptr;
};

std::vector<HaloRequest> halo_requests(const Pass& pass, const PassBinding& bound, const Workplace& place);

/// Turns the rounds of one program into command lists, and runs those. It keeps the kernels and the scalars.
class Runner {
 public:
  /// Collective. The arguments must outlive the runner.
  Runner(const Program& program, Machine& machine, Backend& backend);

  /// Collective. Compiles a round's kernels, unless that has been done. The round must outlive the runner.
  void load(const Round& round);

  /// For a round that has been loaded.
  [[nodiscard]] CommandList write_commands(const Round& round, const Binding& binding,
                                           const Workplace& place) const;

  /// Queues the commands. `step` is the number of the round's first.
  void run(const CommandList& commands, Index step);

  /// Waits, and returns the program's scalars, with those that the round reduces and those that are carried
  /// brought up to date.
  const std::vector<double>& scalars_after(const Round& round);

  PhaseClock& clock() { return clock_; }
  [[nodiscard]] Accumulator* accumulators() const {
    return reinterpret_cast<Accumulator*>(accumulators_.get());
  }

 private:
  struct LoadedPass {
    Kernel kernel;
    Estimate estimate;
  };

  void write_pass(const Pass& pass, const LoadedPass& loaded, const PassBinding& bound, bool hides_exchange,
                  const Workplace& place, CommandList& commands) const;
  [[nodiscard]] double* device_scalars() const { return reinterpret_cast<double*>(device_scalars_.get()); }

  const Program& program_;
  Machine& machine_;
  Backend& backend_;
  PhaseClock clock_;
  std::map<const Round*, std::vector<LoadedPass>> loaded_;
  std::vector<double> scalars_;
  Memory device_scalars_ = no_memory();
  Memory accumulators_ = no_memory();
  /// A scalar is updated as if it were sampled at this one cell.
  Memory any_cell_ = no_memory();
};

}  // namespace halocline
