#pragma once

#include <string>

#include "kernels/compiler.hpp"
#include "support/files.hpp"

namespace halocline {

/// Compiled kernels on disk. Any number of processes may use one cache at once, and one that is damaged,
/// full or read-only costs only time.
class KernelCache {
 public:
  /// $HALOCLINE_CACHE, or "halocline" in the user's cache directory.
  KernelCache();
  explicit KernelCache(fs::path directory) : directory_(std::move(directory)) {}

  [[nodiscard]] const fs::path& directory() const { return directory_; }
  [[nodiscard]] static std::string key(const Compiler& compiler, const std::string& code);
  [[nodiscard]] std::string build(const Compiler& compiler, const std::string& code) const;

 private:
  fs::path directory_;
};

}  // namespace halocline
