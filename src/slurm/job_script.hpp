#pragma once

#include "slurm/site_profile.hpp"

namespace halocline {

/// What is asked of Slurm. Zeros and empty texts are left to the site profile, and then to Slurm.
struct JobRequest {
  int nodes = 0;
  int gpus_per_node = 0;
  int tasks = 0;
  int cpus_per_task = 0;
  double seconds = 0;
  std::string partition;
  std::string account;
  /// The job goes back in the queue when its time runs out.
  bool requeues = false;

  /// One for each GPU or, without any, for each node, unless `tasks` says otherwise.
  [[nodiscard]] int ranks() const {
    return tasks > 0 ? tasks : std::max(nodes, 1) * std::max(gpus_per_node, 1);
  }
};

struct JobCommand {
  std::string name;
  fs::path working_directory;
  /// The program and its arguments, without --resume or --overwrite.
  Names words;
  bool overwrites = false;
};

/// A Bash script for `sbatch`. Throws `InputError` for a value that an #SBATCH line cannot hold.
std::string job_script(const JobRequest& request, const SiteProfile& site, const JobCommand& command);

/// The start of the names of the job's script and log.
std::string job_name(const std::string& case_name);

}  // namespace halocline
