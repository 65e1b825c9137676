#pragma once

#include "api/named_arrays.hpp"

namespace halocline {

// Other parameters make another case, whose simulation takes over from the first. Its kernels are the same,
// and so come from the cache.

/// `given` with these values. Throws `InputError` for a name that `problem` lacks.
GivenCase with_parameters(GivenCase given, const Case& problem, const std::map<std::string, double>& values);

struct Succession {
  /// For each version of the later case that keeps its values, that of the earlier one.
  std::map<VersionId, VersionId> kept;
  Names warnings;
};

/// An array keeps its values unless it still holds what the case gave it, and the case now gives it others.
/// `written` are those that the caller may have changed. Throws `InputError` if the run cannot go on.
Succession plan_succession(const Case& earlier, const Case& later, Index step,
                           const std::set<std::string>& written);

}  // namespace halocline
