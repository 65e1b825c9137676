#pragma once

#include "core/files.hpp"
#include "core/text.hpp"

namespace halocline {

/// What all jobs on one cluster have in common.
struct SiteProfile {
  std::string partition;
  std::string account;
  Names modules;
  /// NAME and its value.
  std::vector<std::pair<std::string, std::string>> environment;
  /// Lines of Bash, which the site's owner vouches for.
  Names setup;
  /// Each is one more #SBATCH line.
  Names sbatch_flags;
  std::string launcher = "srun";
  std::optional<Names> launcher_flags;
};

/// From `path` or, if that is empty, from $HALOCLINE_PROFILE or the user's halocline/site.toml, where there
/// is one. Throws `InputError`.
SiteProfile read_site_profile(fs::path path);

}  // namespace halocline
