#include "cli/study_launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "decomposition/launcher.hpp"
#include "device/host_resources.hpp"
#include "support/text_lines.hpp"

namespace halocline::cli {
namespace {

Index slurm_count(const char* name) { return parse_integer(environment(name).value_or("")).value_or(0); }

bool will_use_gpus(BackendKind backend) {
  if (backend != BackendKind::Auto) return backend == BackendKind::Cuda;
  return environment("SLURM_GPUS_ON_NODE") || environment("SLURM_JOB_GPUS") || count_gpus().count > 0;
}

}  // namespace

StudyLauncher::StudyLauncher(const ScaleCommand& command)
    : site_(read_site_profile(command.profile)),
      threads_(std::max(command.flags.solver.threads, 1)),
      most_ranks_(command.scaling.ranks.back()),
      uses_gpus_(will_use_gpus(command.flags.solver.backend)) {
  const bool is_in_job = environment("SLURM_JOB_ID").has_value();
  // The user's usual profile is about jobs, and this may be a study on the host at hand.
  if (!is_in_job && command.profile.empty() && !environment("HALOCLINE_PROFILE")) site_ = {};
  const std::string& named = command.launcher.empty() ? site_.launcher : command.launcher;
  uses_srun_ = named.empty() ? is_in_job : named == "srun";
  if (uses_srun_ == (site_.launcher != "mpirun")) own_flags_ = site_.launcher_flags;
  if (command.launcher_flags) own_flags_ = cells_of(*command.launcher_flags, ' ');
}

Names StudyLauncher::srun_words(int ranks) const {
  const Index nodes = std::max<Index>(1, slurm_count("SLURM_JOB_NUM_NODES"));
  const Index per_node = ceil_div(std::max<Index>(slurm_count("SLURM_NTASKS"), most_ranks_), nodes);
  Index cores = threads_;
  if (uses_gpus_) {
    const Index on_node = slurm_count("SLURM_CPUS_ON_NODE");
    const Index share =
        on_node > 0 ? std::min<Index>(on_node / per_node, cores_for_gpu_rank) : cores_for_gpu_rank;
    cores = std::max({cores, share, slurm_count("SLURM_CPUS_PER_TASK")});
  }
  Names words{"srun", fmt::format("--ntasks={}", ranks), fmt::format("--cpus-per-task={}", cores),
              "--wait=60"};
  // Nodes are filled one after the other, as a job of that size would fill them.
  if (nodes > 1 && slurm_count("SLURM_NTASKS") > 0)
    words.push_back(fmt::format("--nodes={}", std::min(nodes, ceil_div(ranks, per_node))));
  if (!own_flags_ && !environment("SLURM_MPI_TYPE")) append(words, srun_flags_for_mpi());
  return words;
}

Names StudyLauncher::mpirun_words(int ranks) const {
  const bool is_open_mpi = mpi_family() == MpiFamily::OpenMpi;
  Names words{mpirun_name(), "-np", std::to_string(ranks)};
  if (is_open_mpi && geteuid() == 0) words.emplace_back("--allow-run-as-root");
  if (own_flags_) return words;
  const Index all_cores = physical_cores() * std::max<Index>(1, slurm_count("SLURM_JOB_NUM_NODES"));
  const auto for_gpu = static_cast<int>(std::clamp<Index>(all_cores / most_ranks_, 2, cores_for_gpu_rank));
  const int cores = uses_gpus_ ? std::max(threads_, for_gpu) : threads_;
  const bool is_crowded = Index{ranks} * cores > all_cores;
  if (is_open_mpi && is_crowded) words.emplace_back("--oversubscribe");
  append(words, mpirun_binding(is_crowded ? 0 : cores));
  return words;
}

Names StudyLauncher::words(int ranks) const {
  Names all;
  if (const std::string lines = site_.set_up(); !lines.empty() && !environment(site_is_set_up))
    all = {"bash", site_.needs_login_shell() ? "-lc" : "-c", lines + R"(exec "$@")", "bash"};
  append(all, uses_srun_ ? srun_words(ranks) : mpirun_words(ranks));
  if (own_flags_) append(all, *own_flags_);
  append(all, site_.program_words());
  return all;
}

}  // namespace halocline::cli
