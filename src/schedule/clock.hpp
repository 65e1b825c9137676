#pragma once

#include "schedule/timetable.hpp"

namespace halocline {

/// Steps of one length.
struct Spell {
  /// The first, and its time.
  Index step = 0;
  double time = 0;
  double dt = 1;
  /// What the case last asked for. `dt` is shorter only to land on a time.
  double wanted = 1;

  [[nodiscard]] double time_at(Index later) const;
};

/// The times of a run's steps. With a fixed `dt` they are all one spell. Where the step adapts, they
/// depend only on the case and on what it has asked for, and not on where the run has paused.
class Clock {
 public:
  explicit Clock(const Case& problem);

  [[nodiscard]] const Spell& spell() const { return spell_; }
  /// For a step of the present spell, or one that a probe has sampled and that is not forgotten.
  [[nodiscard]] double time_at(Index step) const;
  void forget_before(Index step);

  /// The step at which the present spell is over, if the run is at `step`; that itself if it is over now.
  [[nodiscard]] Index end_of_spell(Index step) const;
  void begin_spell(Index step, double wanted);
  /// Whether the spell is one step, which ends on the time of an output or on the run's end.
  [[nodiscard]] bool lands() const { return landing_.has_value(); }
  /// After that step. It makes the time exact.
  void land();
  /// As a checkpoint of that step has it.
  void restore(const Spell& spell, Index step);

  /// Whether the run has just landed on a multiple of an interval.
  [[nodiscard]] bool is_at(Index step, double interval) const;
  [[nodiscard]] bool has_ended(Index step) const { return end_ && time_at(step) >= *end_; }

 private:
  [[nodiscard]] double next_landing(double time) const;
  /// The steps from the spell's first up to a time, of which the last may be short.
  [[nodiscard]] double steps_to(double time) const;
  void replace(const Spell& next);

  /// The steps from one adapting of `dt` to the next; 0 if the step is fixed.
  Index every_;
  std::optional<double> end_;
  OutputTimes outputs_;
  std::vector<Index> samples_every_;
  Spell spell_;
  std::optional<double> landing_;
  /// Whether the spell has a length yet.
  bool has_begun_ = false;
  /// Earlier spells, by the step before which they ended.
  std::map<Index, Spell> sampled_;
};

}  // namespace halocline
