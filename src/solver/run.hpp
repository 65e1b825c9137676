#pragma once

#include "solver/report.hpp"
#include "solver/simulation.hpp"

namespace halocline {

struct RunRequest {
  SolverOptions solver;
  fs::path directory;
  bool overwrite = false;
  bool resume = false;
  bool takes_checksum = false;
  /// In seconds from `walltime_from`, which is in `process_seconds`; by default until Slurm ends the job.
  std::optional<double> walltime;
  double walltime_from = 0;
};

/// What a run tells as it goes, on every rank.
struct RunObserver {
  std::function<void(const std::string&)> warning;
  std::function<void(const RunReport&)> started;
  std::function<void(const RunReport&)> progressed;
  /// It is asked at each pause, beside `caught_stop_signal`. It may be empty.
  std::function<int()> caught_signal;
};

/// Collective: runs a case to its end, or to a checkpoint if it is interrupted, and writes its results. If an
/// earlier run has done it all, the report has only `steps`. Throws `SharedError`.
RunReport run_case(const Case& problem, const Communicator& communicator, const RunRequest& request,
                   const RunObserver& caller);

}  // namespace halocline
