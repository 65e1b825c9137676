#pragma once

#include "solver/deadline.hpp"
#include "solver/recorder.hpp"
#include "support/stopwatch.hpp"

namespace halocline {

/// Steps a simulation from where it is until its end, a signal or the deadline, and records it on the way.
class TimeLoop {
 public:
  TimeLoop(const Case& problem, Machine& machine, Simulation& simulation, Recorder& recorder,
           RunReport& report, Deadline deadline, bool takes_checksum);
  TimeLoop(const TimeLoop&) = delete;
  TimeLoop& operator=(const TimeLoop&) = delete;
  ~TimeLoop() { simulation_.on_samples = nullptr; }

  /// Collective. Throws `SharedError`.
  void run(const std::function<void(const RunReport&)>& progressed,
           std::function<void(const std::string&)> warn, std::function<int()> caught_signal);

 private:
  void advance();
  /// Closes the results if a step fails.
  void take_steps(Index steps, bool will_look);
  void note_progress();
  /// The ranks pool what each has seen since the last pause.
  void confer(double seconds_stepping);
  /// By how much the deadline would be missed, with so many more seconds of stepping before the checkpoint.
  [[nodiscard]] double seconds_late(double stepping) const;
  void learn_write_rate();
  void observe();
  void check_finite();
  void record(bool checkpoint, bool snapshot, const std::optional<Measurement>& measured);
  void warn_of_overflow();
  void warn_of_diagnostics(const std::vector<double>& values) const;
  void close();
  void sum_up_phases();

  const Case& problem_;
  Timetable timetable_;
  Machine& machine_;
  Simulation& simulation_;
  Recorder& recorder_;
  Results& results_;
  RunReport& report_;
  Deadline deadline_;
  bool takes_checksum_;
  /// The most steps between pauses.
  Index stride_;
  /// Why the run must stop early, and whether it owes a checkpoint. Both wait for a step at which the fields
  /// can be looked at.
  std::string interruption_;
  bool checkpoint_is_overdue_ = false;
  /// Time is up only by a guess at the disk's speed, which the next checkpoint will replace.
  bool is_timing_checkpoint_ = false;
  double samples_delivered_at_ = 0;
  double seconds_delivering_samples_ = 0;
  std::function<void(const std::string&)> warn_;
  std::function<int()> caught_signal_;
  Stopwatch since_checkpoint_;
  Stopwatch watch_;
};

}  // namespace halocline
