#include "decomposition/launcher.hpp"

#include <fmt/format.h>

#include <ctime>

#include "core/files.hpp"
#include "decomposition/communicator.hpp"

namespace halocline {
namespace {

std::optional<Index> variable_number(const char* name) {
  return parse_integer(environment(name).value_or(""));
}

}  // namespace

std::optional<LoneCopy> detect_lone_copy(int ranks) {
  if (ranks > 1 || environment("HALOCLINE_SEPARATE_COPIES")) return std::nullopt;
  struct Launcher {
    const char* size;
    const char* rank;
    const char* advice;
  };
  constexpr auto other_mpirun = "start it with the mpirun of that MPI";
  // The innermost launcher counts, and mpirun may run inside a step of Slurm's.
  for (const auto& [size, rank, advice] :
       {Launcher{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", other_mpirun},
        {"PMI_SIZE", "PMI_RANK", "start it with the mpirun of that MPI, or with srun --mpi=pmix"},
        {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", other_mpirun},
        {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "give srun the flag --mpi=pmix"}}) {
    const auto copies = variable_number(size);
    if (!copies) continue;
    // A shell from `srun --pty` is one task of several, and what is typed there runs once.
    if (*copies <= 1 || (std::string_view(size).starts_with("SLURM") && environment("SLURM_PTY_PORT"))) break;
    return LoneCopy{static_cast<int>(variable_number(rank).value_or(0)),
                    fmt::format("the launcher started {0} separate copies of one rank each, and not one run "
                                "on {0} ranks ({1}={0}). "
                                "Halocline was built with {2}; {3}. If the copies are meant to be separate, "
                                "set HALOCLINE_SEPARATE_COPIES=1",
                                *copies, size, mpi_version(), advice)};
  }
  return std::nullopt;
}

bool can_find_ranks() { return environment("PMIX_RANK") || environment("PMI_RANK"); }

bool is_step_without_mpi() { return environment("SLURM_STEP_NUM_TASKS") && !can_find_ranks(); }

std::optional<double> seconds_left_in_job() {
  const Index end = variable_number("SLURM_JOB_END_TIME").value_or(0);
  if (end <= 0) return std::nullopt;
  return static_cast<double>(end - std::time(nullptr));
}

}  // namespace halocline
