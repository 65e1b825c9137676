#include "decomposition/launcher.hpp"

#include <fmt/format.h>

#include <ctime>

#include "decomposition/mpi_library.hpp"
#include "support/files.hpp"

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
    std::string advice;
  };
  const std::string other_mpirun = "start it with the mpirun of that MPI";
  const std::string for_srun =
      mpi_family() == MpiFamily::CrayMpich ? "--mpi=cray_shasta" : srun_flags_for_mpi()[0];
  // The innermost launcher counts, and mpirun may run inside a step of Slurm's.
  for (const auto& [size, rank, advice] :
       {Launcher{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", other_mpirun},
        {"PMI_SIZE", "PMI_RANK", fmt::format("{}, or with srun {}", other_mpirun, for_srun)},
        {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", other_mpirun},
        {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "give srun the flag " + for_srun}}) {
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

Names srun_flags_for_mpi() {
  if (mpi_family() == MpiFamily::CrayMpich) return {};
  return {mpi_family() == MpiFamily::OpenMpi ? "--mpi=pmix" : "--mpi=pmi2"};
}

Names mpirun_binding(int cores) {
  if (mpi_family() != MpiFamily::OpenMpi)
    return {"-bind-to", cores == 0 ? "none" : fmt::format("core:{}", cores)};
  if (cores == 0) return {"--bind-to", "none"};
  return {"--map-by", fmt::format("slot:PE={}", cores), "--bind-to", "core:if-supported"};
}

std::string mpirun_name() {
  // Debian lets several MPIs live side by side, under names such as mpiexec.mpich.
  const std::string built_with = HALOCLINE_MPIEXEC_NAME;
  return built_with.ends_with(".mpich") ? built_with : "mpirun";
}

std::string advice_on_cores(int cores) {
  if (environment("OMPI_COMM_WORLD_SIZE"))
    return fmt::format("give mpirun --bind-to none or --map-by slot:PE={}", cores);
  if (environment("MPI_LOCALRANKID")) return "give mpirun " + joined(mpirun_binding(cores), " ");
  return environment("SLURM_PROCID") ? fmt::format("give srun --cpus-per-task={}", cores) : "";
}

bool can_find_ranks() { return environment("PMIX_RANK") || environment("PMI_RANK"); }

bool is_step_without_mpi() { return environment("SLURM_STEP_NUM_TASKS") && !can_find_ranks(); }

bool is_restarted_job() { return variable_number("SLURM_RESTART_COUNT").value_or(0) > 0; }

std::optional<double> seconds_left_in_job() {
  const Index end = variable_number("SLURM_JOB_END_TIME").value_or(0);
  if (end <= 0) return std::nullopt;
  return static_cast<double>(end - std::time(nullptr));
}

}  // namespace halocline
