#pragma once

#include <optional>

#include "support/text.hpp"

namespace halocline {

/// A launcher of another MPI starts several copies that each take themselves for the only rank.
struct LoneCopy {
  /// This process's place among the copies.
  int number = 0;
  std::string explanation;
};

/// From the variables that launchers set. `ranks` is what MPI believes.
std::optional<LoneCopy> detect_lone_copy(int ranks);

/// The flags with which srun can start this MPI.
Names srun_flags_for_mpi();

/// The flags with which this MPI's mpirun binds each rank to so many cores; with 0, to none.
Names mpirun_binding(int cores);

/// The name of this MPI's mpirun.
std::string mpirun_name();

/// What gives a rank so many cores under the launcher that started this one; empty if there is none.
std::string advice_on_cores(int cores);

/// Whether a launcher has given this process the means to find other ranks.
bool can_find_ranks();

/// Whether srun has started this process without those means.
bool is_step_without_mpi();

/// Whether Slurm has started this job before.
bool is_restarted_job();

/// The seconds until Slurm ends this job, if it has said when.
std::optional<double> seconds_left_in_job();

}  // namespace halocline
