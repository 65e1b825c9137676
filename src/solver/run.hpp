#pragma once

#include "solver/report.hpp"
#include "solver/simulation.hpp"

namespace halocline {

struct RunRequest {
  SolverOptions solver;
  fs::path directory;
  bool overwrite = false;
};

/// What a run tells as it goes, on every rank.
struct RunObserver {
  std::function<void(const std::string&)> warning;
  std::function<void(const RunReport&)> started;
  std::function<void(const RunReport&)> progressed;
};

/// Collective: runs a case to its end and writes its results. Throws `SharedError`.
RunReport run_case(const Case& problem, const Communicator& communicator, const RunRequest& request,
                   const RunObserver& observer);

}  // namespace halocline
