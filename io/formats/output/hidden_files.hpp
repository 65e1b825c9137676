#pragma once

#include "io/hdf5/shared_file.hpp"

namespace halocline {

/// The hidden file in which an output grows, and a hidden folder beside it for one that needs more files.
/// What is still there is removed when this goes, when the process is interrupted, or else by the next
/// writer.
class HiddenFiles {
 public:
  /// Collective. The file is for about so many bytes, and is to become `path`. Throws `SharedError`.
  HiddenFiles(const Communicator& communicator, const fs::path& path, double bytes);
  HiddenFiles(const HiddenFiles&) = delete;
  HiddenFiles& operator=(const HiddenFiles&) = delete;
  ~HiddenFiles();

  [[nodiscard]] SharedFile& file() { return file_; }
  /// It exists once a rank has made it, and holds no folders.
  [[nodiscard]] const fs::path& folder() const { return folder_; }
  /// Throws `RunError`.
  void make_folder() const;
  void discard() const;

 private:
  SharedFile file_;
  fs::path folder_;
  bool is_root_;
};

/// Removes the hidden files of `path` whose writers have died.
void remove_abandoned_hidden_files(const fs::path& path);

/// While one lives, an interrupt waits, for a change that must not stop half way.
class HeldInterrupts {
 public:
  HeldInterrupts();
  HeldInterrupts(const HeldInterrupts&) = delete;
  HeldInterrupts& operator=(const HeldInterrupts&) = delete;
  ~HeldInterrupts();
};

}  // namespace halocline
