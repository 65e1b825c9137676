#pragma once

#include "slurm/job_request.hpp"

namespace halocline {

struct JobCommand {
  /// A run and a study can stop early and go on. A study starts its ranks itself.
  enum class Kind : std::uint8_t { Run, Convolve, Study };

  Kind kind = Kind::Run;
  std::string name;
  /// The words after the program, without --resume or --overwrite.
  Names arguments;
  bool overwrites = false;
};

/// A Bash script for `sbatch`, which works in the present directory. Throws `InputError` for a value that an
/// #SBATCH line cannot hold.
std::string job_script(const JobRequest& request, const Allocation& allocation, const SiteProfile& site,
                       const JobCommand& command);

/// The start of the names of the job's script and log.
std::string job_name(const std::string& case_name);

}  // namespace halocline
