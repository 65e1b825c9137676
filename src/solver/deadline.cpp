#include "solver/deadline.hpp"

#include <csignal>

#include "decomposition/launcher.hpp"
#include "support/process.hpp"

namespace halocline {

double Deadline::reserve(double bytes, std::optional<double> known_rate, double guessed_rate) const {
  // A guess may not cost the job most of its time, nor may the margin on a measurement.
  const double affordable = available / 3;
  if (!known_rate) return std::min(bytes / guessed_rate, affordable);
  const double needed = bytes / *known_rate;
  return std::clamp(affordable, 1.25 * needed, 2 * needed);
}

Deadline deadline_for(std::optional<double> walltime, double from) {
  const double now = process_seconds();
  double at = infinity();
  if (walltime) {
    at = from + *walltime - std::min(*walltime / 10, 10.0);
  } else if (const auto left = seconds_left_in_job()) {
    // A script needs time to requeue the job, too.
    at = now + *left - std::min((now + *left) / 2, 30.0);
  }
  return {at, std::max(0.0, at - now)};
}

bool made_no_headway(const RunReport& report) {
  if (report.stopped_by != "walltime" && report.signal != SIGUSR1) return false;
  const PhaseSeconds& seconds = report.seconds;
  const double share =
      (seconds.total() - seconds.startup - seconds.compiling - seconds.closing) / seconds.total();
  const bool at_first_pause = report.steps - report.first_step <= report.depth + 1;
  return !report.is_finished() &&
         (share < 0.01 || (at_first_pause && seconds.stepping < seconds.total() / 2));
}

}  // namespace halocline
