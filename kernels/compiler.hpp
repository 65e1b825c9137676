#pragma once

#include <functional>
#include <optional>
#include <string>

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

}  // namespace halocline
