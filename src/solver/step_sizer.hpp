#pragma once

#include "runtime/rank_arrays.hpp"
#include "schedule/clock.hpp"

namespace halocline {

/// Keeps a run's clock and, where the step adapts, the device's copy of it. Its calls are collective.
class StepSizer {
 public:
  StepSizer(const Case& problem, const Plan& plan, RankArrays& arrays)
      : program_(problem.program), plan_(plan), arrays_(arrays), clock_(problem) {
    send_clock();
  }

  [[nodiscard]] const Clock& clock() const { return clock_; }
  void forget_times_before(Index step) { clock_.forget_before(step); }

  /// Gives `dt` the first step's value, for the outputs at step 0.
  void look_ahead();
  /// Gets the step from here ready, and returns the step up to which its length holds. Throws `StepFailure`.
  Index prepare(Index step);
  /// After a step that `Clock::lands`.
  void land();
  void restore(const Spell& spell, Index step);

 private:
  double wanted_at(Index step);
  void send_clock();

  const Program& program_;
  const Plan& plan_;
  RankArrays& arrays_;
  Clock clock_;
  /// The `dt` that its followers on the device are for.
  double sent_dt_ = 0;
};

}  // namespace halocline
