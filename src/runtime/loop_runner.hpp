#pragma once

#include "runtime/runner.hpp"
#include "schedule/flow.hpp"

namespace halocline {

/// A step could not be taken, on all ranks alike. The fields are lost, but what has been recorded is sound.
struct StepFailure : SharedError {
  using SharedError::SharedError;
};

/// Runs the rounds that have loops. The passes between two marks for the host are one command list, which a
/// GPU replays as a graph. A GPU on its own also goes round a loop without the host. All calls are
/// collective.
class LoopRunner {
 public:
  /// Whoever has the buffers.
  struct Owner {
    Workplace place;
    const BufferPool& pool;
    /// Ends all commands of the rank, and calls `forget_lists`.
    std::function<void()> forget;
  };

  LoopRunner(const Program& program, Machine& machine, Backend& backend, Runner& runner)
      : program_(program), machine_(machine), backend_(backend), runner_(runner) {}

  /// Returns what the round leaves. Throws `StepFailure` if a solve fails.
  Holdings run(const Round& round, const Holdings& held, Index step, const Owner& owner);
  void forget_lists() {
    parts_.clear();
    loops_.clear();
  }

 private:
  struct Part {
    CommandList commands;
    SlotHoldings left;
    ReadyLaunch replay;
    Index runs = 0;
  };

  Part& part_for(const Round& round, std::size_t first, std::size_t end, const SlotHoldings& slots,
                 const Owner& owner);
  void queue(Part& part, Index step);
  /// What is left of a loop, from its `Until` on; nothing if the device cannot do that by itself.
  ReadyLaunch record_loop(const Round& round, std::size_t until, const SlotHoldings& slots, Index most_rounds,
                          Index step, const Owner& owner);
  /// Whether a loop ends at this `Until`, after so many `repeats`, which a device may add to.
  bool ends_loop(const Round& round, std::size_t until, const SlotHoldings& slots, Index& repeats, Index most,
                 Index step, const Owner& owner);
  /// The same for a Krylov method's loop. If grids make it slow, it goes on with aggregates.
  bool ends_solve(const Round& round, std::size_t until, const SlotHoldings& slots, Index& repeats,
                  Index step, const Owner& owner);
  /// The value of a mark's operand. It waits for the device if that may have changed a scalar.
  double operand(const Stage& mark, std::size_t number, Index step);
  void judge(const Stage& verdict, Index iterations, Index step);

  const Program& program_;
  Machine& machine_;
  Backend& backend_;
  Runner& runner_;
  std::map<const Round*, Flow> flows_;
  /// By the first pass, and by where the slots were before it.
  std::map<const Pass*, std::map<SlotHoldings, Part>> parts_;
  /// By the `Until`, and by the rounds and the slots before it. Each keeps its command lists alive.
  std::map<std::tuple<const Pass*, Index, SlotHoldings>, ReadyLaunch> loops_;
  bool has_fresh_scalars_ = false;
};

}  // namespace halocline
