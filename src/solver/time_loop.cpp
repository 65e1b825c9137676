#include "solver/time_loop.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support/process.hpp"

namespace halocline {

TimeLoop::TimeLoop(const Case& problem, Machine& machine, Simulation& simulation, Recorder& recorder,
                   RunReport& report, Deadline deadline, bool takes_checksum)
    : problem_(problem),
      timetable_(problem),
      machine_(machine),
      simulation_(simulation),
      recorder_(recorder),
      results_(recorder.results()),
      report_(report),
      deadline_(deadline),
      takes_checksum_(takes_checksum),
      stride_(simulation.plan().depth) {
  simulation.on_samples = [this](std::vector<ProbeRows> rows) {
    const Stopwatch delivering;
    const auto waiting = machine_.watch(Watchdog::Wait::Files);
    results_.add_samples(std::move(rows));
    machine_.communicator.barrier();
    seconds_delivering_samples_ += delivering.seconds();
    samples_delivered_at_ = report_.seconds.stepping;
  };
}

void TimeLoop::run(const std::function<void(const RunReport&)>& progressed,
                   std::function<void(const std::string&)> warn, std::function<int()> caught_signal) {
  warn_ = std::move(warn);
  caught_signal_ = std::move(caught_signal);
  observe();
  while (report_.stopped_by.empty()) {
    advance();
    observe();
    progressed(report_);
  }
  close();
}

// To the next output, or to a pause before it. Pauses fall between whole passes, a fraction of a second
// apart.
void TimeLoop::advance() {
  constexpr double seconds_between_pauses = 0.1;
  const auto waiting = machine_.watch(Watchdog::Wait::Stepping);
  const bool must_look = checkpoint_is_overdue_ || !interruption_.empty();
  const Index from = simulation_.step();
  const Index to = std::min(timetable_.next_stop(from), from + (must_look ? 1 : stride_));
  const double before = report_.seconds.stepping;
  watch_.lap();
  seconds_delivering_samples_ = 0;
  take_steps(to - from, must_look || timetable_.stops_at(to));
  report_.seconds.output += seconds_delivering_samples_;
  confer(watch_.lap() - seconds_delivering_samples_);
  if (report_.steps - from == stride_ && report_.seconds.stepping - before < seconds_between_pauses &&
      stride_ < steps_between_checks)
    stride_ *= 2;
}

void TimeLoop::take_steps(Index steps, bool will_look) try {
  simulation_.advance_to_landing(steps, will_look);
  note_progress();
} catch (const StepFailure& failure) {
  note_progress();
  report_.stopped_by = failure.status() == ExitStatus::NonFinite ? "non-finite" : "no-convergence";
  takes_checksum_ = false;
  close();
  throw;
}

void TimeLoop::note_progress() {
  report_.steps = simulation_.step();
  report_.time = simulation_.time();
  report_.dt = simulation_.clock().spell().dt;
}

void TimeLoop::confer(double seconds_stepping) {
  const double interval = problem_.output.checkpoint_seconds;
  const WriteRate& rate = results_.rate();
  const bool is_guessing =
      !rate.known() && recorder_.bytes_to_stop() / rate.guessed() >= seconds_worth_measuring;
  // One reduction takes the largest of each over the ranks.
  enum Fact : std::uint8_t { stepped, caught, late, since_due, failed, guessing };
  const std::vector<double> most = machine_.communicator.maximum(
      std::vector{seconds_stepping, static_cast<double>(caught_signal_()), seconds_late(2 * seconds_stepping),
                  interval > 0 ? since_checkpoint_.seconds() - interval : -1,
                  results_.has_failed() ? 1.0 : 0.0, is_guessing ? 1.0 : 0.0});
  report_.seconds.stepping += most[stepped];
  report_.signal = static_cast<int>(most[caught]);
  is_timing_checkpoint_ = most[late] >= 0 && most[guessing] > 0;
  if (most[late] >= 0 && !is_timing_checkpoint_) interruption_ = "walltime";
  if (report_.signal != 0) interruption_ = "signal";
  checkpoint_is_overdue_ = most[since_due] >= 0 || is_timing_checkpoint_;
  watch_.lap();
  if (most[failed] == 0) return;
  // This throws the writer's failure on every rank.
  const auto waiting = machine_.watch(Watchdog::Wait::Files);
  results_.drain();
}

double TimeLoop::seconds_late(double stepping) const {
  const WriteRate& rate = results_.rate();
  return process_seconds() + stepping +
         deadline_.reserve(recorder_.bytes_to_stop(), rate.known(), rate.guessed()) - deadline_.at;
}

void TimeLoop::learn_write_rate() {
  const Stopwatch waiting;
  results_.drain();
  // Going on costs another checkpoint, so it must gain as much time in steps.
  if (machine_.communicator.any(seconds_late(waiting.seconds()) >= 0) && report_.stopped_by.empty())
    report_.stopped_by = "walltime";
  is_timing_checkpoint_ = false;
}

void TimeLoop::observe() {
  if (!simulation_.can_look()) return;
  const auto waiting = machine_.watch(Watchdog::Wait::Stepping);
  const Index step = simulation_.step();
  auto trace = trace_range("diagnostics");
  std::optional<Measurement> measured;
  const Clock& clock = simulation_.clock();
  const OutputTimes times = output_times(problem_);
  const bool is_last = step == problem_.steps || clock.has_ended(step);
  if (is_last || timetable_.takes_diagnostics(step) || clock.is_at(step, times.diagnostics))
    measured = simulation_.measure();
  report_.stopped_by = is_last ? "steps" : interruption_;
  if (step > 0 && measured && measured->stop_holds) report_.stopped_by = "stop";

  const bool ends = report_.is_finished();
  const bool snapshot = (ends || timetable_.takes_snapshot(step) || clock.is_at(step, times.snapshots)) &&
                        problem_.output.has_snapshots();
  const bool is_wanted =
      ends ? problem_.output.has_checkpoints()
           : !interruption_.empty() || checkpoint_is_overdue_ || timetable_.takes_checkpoint(step);
  const bool checkpoint = is_wanted && (step == 0 || step != report_.first_step);
  const bool suspect = measured && !std::ranges::all_of(measured->diagnostics,
                                                        [](double value) { return std::isfinite(value); });
  if (step == report_.first_step || ends || snapshot || checkpoint || suspect || simulation_.is_check_due())
    check_finite();
  if (ends && suspect) warn_of_diagnostics(measured->diagnostics);
  report_.seconds.diagnostics += watch_.lap();
  trace.reset();
  trace = trace_range("io");
  record(checkpoint, snapshot, measured);
  report_.seconds.output += watch_.lap();
}

void TimeLoop::record(bool checkpoint, bool snapshot, const std::optional<Measurement>& measured) {
  const auto waiting = machine_.watch(Watchdog::Wait::Files);
  // The seconds spent stepping are the same on all ranks.
  if (checkpoint || snapshot || report_.seconds.stepping - samples_delivered_at_ > 1)
    simulation_.deliver_samples();
  // It goes first, so a run that resumes makes this step's output itself, by the timetable that it then has.
  if (checkpoint) {
    recorder_.add_checkpoint();
    if (is_timing_checkpoint_) learn_write_rate();
    since_checkpoint_.lap();
    checkpoint_is_overdue_ = false;
  }
  if (measured) results_.add_diagnostics({simulation_.step(), simulation_.time()}, measured->diagnostics);
  if (snapshot) recorder_.add_snapshot();
  const bool has_sampled = recorder_.add_views();
  if (snapshot || has_sampled) warn_of_overflow();
}

void TimeLoop::warn_of_overflow() {
  for (const std::string& warning : recorder_.overflow_warnings()) warn_(warning);
}

void TimeLoop::warn_of_diagnostics(const std::vector<double>& values) const {
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (!std::isfinite(values[k]))
      warn_(fmt::format("the diagnostic '{}' is {} at the end", problem_.program.diagnostics[k].name,
                        std::isnan(values[k]) ? "not a number" : "infinite"));
  }
}

void TimeLoop::close() {
  const auto waiting = machine_.watch(Watchdog::Wait::Files);
  simulation_.deliver_samples();
  results_.flush();
  warn_of_overflow();
  report_.seconds.output += report_.seconds.closing = watch_.lap();
  report_.seconds.writing = results_.seconds_writing();
  sum_up_phases();
  if (takes_checksum_) report_.checksum = simulation_.state_checksum();
  results_.close(to_json(report_), report_.is_finished());
}

void TimeLoop::sum_up_phases() {
  const Communicator& communicator = machine_.communicator;
  const PhaseSeconds& seconds = report_.seconds;
  PhaseTimes own = simulation_.phase_times();
  // What is left of the slowest rank's stepping, this one has spent waiting.
  double working = 0;
  for (const Phase phase : {Phase::Interior, Phase::Rim, Phase::Pack, Phase::Reductions})
    working += own.of(phase);
  own.of(Phase::Wait) = std::max(0.0, seconds.stepping - working);
  own.of(Phase::Reductions) += seconds.diagnostics;
  own.of(Phase::Output) = seconds.output;
  own.of(Phase::Startup) = seconds.startup + seconds.compiling;
  for (std::size_t k = 0; k < own.size(); ++k) {
    report_.phases[0][k] = communicator.minimum(own[k]);
    report_.phases[1][k] = communicator.sum(own[k]) / communicator.size();
    report_.phases[2][k] = communicator.maximum(own[k]);
  }
}

void TimeLoop::check_finite() try {
  if (const auto warning = simulation_.check_finite()) warn_(*warning);
} catch (const SharedError& error) {
  if (error.status() != ExitStatus::NonFinite) throw;
  report_.stopped_by = "non-finite";
  close();
  throw;
}

}  // namespace halocline
