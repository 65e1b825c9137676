#pragma once

#include "solver/report.hpp"

namespace halocline {

/// The time by which a run must have stopped, with its checkpoint written.
struct Deadline {
  /// In `process_seconds`.
  double at = infinity();
  /// From the first step until then.
  double available = infinity();

  /// The time to keep back for writing so many bytes.
  [[nodiscard]] double reserve(double bytes, std::optional<double> known_rate, double guessed_rate) const;
};

/// For a run that starts to step now. `walltime` counts from the program's start; without it, Slurm's end
/// does.
Deadline deadline_for(std::optional<double> walltime, double from = 0);

/// Whether a run that has stopped early spent next to none of its time on getting further, so that another
/// like it would do no better.
bool made_no_headway(const RunReport& report);

}  // namespace halocline
