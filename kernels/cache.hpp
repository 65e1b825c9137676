#pragma once

#include <functional>
#include <optional>
#include <string>

#include "support/files.hpp"

namespace halocline {

struct Compiler {
  /// For people: "NVRTC 13.0".
  std::string name;
  /// Everything besides the code that the binary depends on: version, flags and target.
  std::string identity;
  /// From code to binary. Throws `RunError`.
  std::function<std::string(const std::string& code)> compile;
};

/// From code to binary, perhaps by way of the cache or of another rank.
using Builder = std::function<std::string(const std::string& code)>;

/// The host's C++ compiler, making shared libraries for this processor. Nothing if there is none.
std::optional<Compiler> host_compiler();

/// NVRTC, making cubins for an architecture such as 90. Each is followed by the assembler's report, which the
/// driver ignores. Nothing in a build without CUDA, or on a host without NVRTC. Throws `InputError` if the
/// toolkit lacks the architecture.
std::optional<Compiler> cuda_compiler(int architecture);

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
