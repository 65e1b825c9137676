#pragma once

#include "case/case.hpp"
#include "halocline/halocline.hpp"
#include "runtime/machine.hpp"

namespace halocline {

/// What a caller of the library has given, in the solver's terms.
struct Caller {
  /// Collective. Throws `InputError` if MPI is not ready, and `SharedError` for bad options.
  Caller(MPI_Comm given, const Options& options);

  /// Collective: the root's file, or the root's text. Throws `SharedError`.
  [[nodiscard]] GivenCase case_in(const fs::path& path, const Options& options) const;
  [[nodiscard]] GivenCase case_of(std::string text, const Options& options) const;

  /// Only the root passes a warning on.
  void warn(const std::string& message) const;
  void warn(const Names& messages) const;

  Communicator communicator;
  SolverOptions solver;
  std::function<void(const std::string&)> on_warning;
};

}  // namespace halocline
