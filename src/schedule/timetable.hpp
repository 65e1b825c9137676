#pragma once

#include <map>

#include "case/case.hpp"

namespace halocline {

/// Looking for NaNs reads every field, so between outputs it is done only this often.
inline constexpr Index steps_between_checks = 500;

/// The times between diagnostics, between snapshots and between each view's samples; 0 for those that are not
/// taken by time.
struct OutputTimes {
  double diagnostics = 0;
  double snapshots = 0;
  std::vector<double> views;
};

OutputTimes output_times(const Case& problem);

/// The steps at which a run stops to look at its fields, and those at which probes sample them on the way.
/// Where the step adapts, the clock has the stops that go by time.
class Timetable {
 public:
  explicit Timetable(const Case& problem) : Timetable(problem, problem.steps, {}) {}
  /// As if the run ended at `last`, and without the probes that are sampled `in_kernels`.
  Timetable(const Case& problem, Index last, const std::vector<const Probe*>& in_kernels);

  [[nodiscard]] bool takes_diagnostics(Index step) const {
    return step == 0 || step == last_ || is_due(step, diagnostics_every_) ||
           is_timed(step, diagnostics_steps_);
  }
  [[nodiscard]] bool takes_snapshot(Index step) const {
    return step == last_ || is_due(step, snapshot_every_) || is_timed(step, snapshot_steps_);
  }
  [[nodiscard]] bool takes_checkpoint(Index step) const {
    return step > 0 && is_due(step, checkpoint_every_);
  }
  [[nodiscard]] bool samples_view(std::size_t view, Index step) const {
    return step == 0 || is_due(step, views_[view].every) || is_timed(step, views_[view].steps);
  }
  [[nodiscard]] bool stops_at(Index step) const { return step == 0 || next_stop(step - 1) == step; }

  [[nodiscard]] Index next_stop(Index step) const;
  /// Or `limit`, if that is sooner.
  [[nodiscard]] Index next_sample(Index step, Index limit) const;
  /// Where to cut the way from `step` to `end`, at `limit` or before, so that no other lengths of rounds come
  /// up.
  [[nodiscard]] Index last_break(Index step, Index limit, Index end) const;
  /// For each interval of the probes, the steps to its next sample, or 0 if that is after `limit`.
  [[nodiscard]] std::vector<Index> steps_to_samples(Index step, Index limit) const;

  /// Whether a probe that samples at this step reads what only the closing step leaves.
  [[nodiscard]] bool sample_needs_closing(Index step) const;

 private:
  struct ViewInterval {
    Index every = 0;
    /// As `snapshot_steps_`.
    double steps = 0;
  };

  static bool is_due(Index step, Index every) { return every > 0 && step % every == 0; }
  /// The first step after this one that is at or after a multiple of an interval, which need not be whole.
  static Index next_timed(Index step, double interval);
  static bool is_timed(Index step, double interval) {
    return interval > 0 && (step == 0 || next_timed(step - 1, interval) == step);
  }

  Index last_;
  Index diagnostics_every_;
  Index snapshot_every_;
  Index checkpoint_every_;
  /// For outputs by time, where the step is fixed: their intervals in steps.
  double diagnostics_steps_ = 0;
  double snapshot_steps_ = 0;
  std::vector<ViewInterval> views_;
  /// An average looks at every step.
  bool has_averages_ = false;
  /// Where only the closing step leaves all fields, the check for NaNs needs stops of its own.
  Index check_every_ = 0;
  /// Each interval of a probe, and whether it needs the closing step.
  std::map<Index, bool> samples_every_;
};

}  // namespace halocline
