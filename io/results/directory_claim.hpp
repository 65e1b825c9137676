#pragma once

#include "decomposition/communicator.hpp"
#include "io/results/result_directory.hpp"
#include "support/directory_lock.hpp"

namespace halocline {

/// A run's hold on its directory. One that does not exist is made only by `complete`, when no bad input can
/// turn up any more. The calls are collective, and throw `SharedError`.
class DirectoryClaim {
 public:
  struct Terms {
    fs::path directory;
    EarlierResults earlier = EarlierResults::Refuse;
    std::vector<fs::path> inputs;
    Names views;
    /// The case has snapshots, views or checkpoints, which all ranks write.
    bool must_be_shared = true;
  };

  DirectoryClaim(Communicator communicator, Terms terms);

  /// Refuses a directory that cannot take this run, as far as that shows without making it.
  void check();
  void complete();

  [[nodiscard]] const Names& warnings() const { return warnings_; }
  [[nodiscard]] const fs::path& directory() const { return terms_.directory; }
  /// For the root alone, before it writes. Throws `RunError` if the directory is no longer the one it
  /// claimed.
  void confirm() const {
    if (lock_) lock_->check();
  }

 private:
  void make_directory();
  /// Every rank writes to a small file there, as it will to the large ones.
  void try_writing();

  Communicator communicator_;
  Terms terms_;
  /// On the root.
  std::optional<DirectoryLock> lock_;
  std::vector<fs::path> made_;
  bool was_tried_ = false;
  Names warnings_;
};

}  // namespace halocline
