#pragma once

#include <optional>
#include <string>

namespace halocline {

/// A launcher of another MPI starts several copies that each take themselves for the only rank.
struct LoneCopy {
  /// Its place among them.
  int number = 0;
  std::string explanation;
};

/// From the variables that launchers set. `ranks` is what MPI believes.
std::optional<LoneCopy> detect_lone_copy(int ranks);

/// Whether a launcher has given this process the means to find other ranks.
bool can_find_ranks();

/// Whether srun has started this process without those means.
bool is_step_without_mpi();

/// The seconds until Slurm ends this job, if it has said when.
std::optional<double> seconds_left_in_job();

}  // namespace halocline
