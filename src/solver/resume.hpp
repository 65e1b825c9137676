#pragma once

#include "io/results/checkpoint.hpp"
#include "solver/view_sampler.hpp"

namespace halocline {

/// What `--resume` finds in a directory.
struct EarlierRun {
  /// The step at which it ended, if there is nothing left to do.
  std::optional<Index> finished_at;
  /// Newest first. Without any, the run starts at step 0.
  std::vector<Index> checkpoints;
  bool has_results = false;
};

/// Collective. Throws `SharedError` if the case cannot go on from what is there.
EarlierRun find_earlier_run(const Case& problem, const Communicator& communicator, const fs::path& directory);

/// Collective: puts the simulation and its views at the first of the checkpoints that is sound. Throws
/// `SharedError` if none is, or if an input file has changed.
CheckpointHeader restore(Simulation& simulation, ViewSampler& views, const Case& problem,
                         const Communicator& communicator, const fs::path& directory,
                         const std::vector<Index>& checkpoints,
                         const std::function<void(const std::string&)>& warn);

}  // namespace halocline
