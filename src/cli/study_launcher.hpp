#pragma once

#include "cli/commands.hpp"

namespace halocline::cli {

/// How `scale` starts the ranks of each run.
class StudyLauncher {
 public:
  /// Throws `InputError` for a bad site profile.
  explicit StudyLauncher(const ScaleCommand& command);

  [[nodiscard]] std::string name() const { return uses_srun_ ? "srun" : "mpirun"; }
  [[nodiscard]] const Names& warnings() const { return site_.warnings; }
  /// The command, up to and with the program.
  [[nodiscard]] Names words(int ranks) const;

 private:
  [[nodiscard]] Names srun_words(int ranks) const;
  [[nodiscard]] Names mpirun_words(int ranks) const;

  SiteProfile site_;
  bool uses_srun_ = false;
  /// The user's flags for the launcher, in place of ours for binding or for the MPI.
  std::optional<Names> own_flags_;
  int threads_;
  int most_ranks_;
  bool uses_gpus_;
};

}  // namespace halocline::cli
