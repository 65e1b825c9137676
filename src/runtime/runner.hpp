#pragma once

#include "runtime/multigrid/hierarchy.hpp"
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
  /// For a round that solves: one for each of the program's solves.
  std::span<Hierarchy> hierarchies;
};

/// Collective. Makes room for the exchanges of some passes, from `first` on. Returns whether that has ended
/// all earlier commands.
[[nodiscard]] bool make_room_for(const Round& round, std::span<const PassBinding> bound, std::size_t first,
                                 const Workplace& place, const Machine& machine);

/// Turns the rounds of one program into command lists, and runs those. It keeps the kernels and the scalars.
class Runner {
 public:
  /// Collective. The arguments must outlive the runner.
  Runner(const Program& program, Machine& machine, Backend& backend);

  /// Collective. Compiles a round's kernels, unless that has been done. The round must outlive the runner.
  void load(const Round& round);

  /// For some passes of a round that has been loaded, from `first` on. None may be a mark for the host.
  [[nodiscard]] CommandList write_commands(const Round& round, std::span<const PassBinding> bound,
                                           const Workplace& place, std::size_t first = 0) const;

  /// Queues the commands. `step` is the number of the round's first.
  void run(const CommandList& commands, Index step);

  /// Waits, and returns the program's scalars as they are on the device.
  const std::vector<double>& fetch_scalars();
  /// As they were when they were last fetched or set.
  [[nodiscard]] const std::vector<double>& scalars() const { return scalars_; }
  /// For the work that is queued from now on.
  void set_scalars(ScalarId first, std::span<const double> values);

  [[nodiscard]] double* device_scalars() const { return reinterpret_cast<double*>(device_scalars_.get()); }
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

  const Program& program_;
  Machine& machine_;
  Backend& backend_;
  PhaseClock clock_;
  std::map<const Round*, std::vector<LoadedPass>> loaded_;
  std::vector<double> scalars_;
  /// The first of each run of scalars that has been set since the host last waited.
  std::set<ScalarId> being_sent_;
  Memory device_scalars_ = no_memory();
  Memory accumulators_ = no_memory();
  /// A scalar is updated as if it were sampled at this one cell.
  Memory any_cell_ = no_memory();
};

}  // namespace halocline
