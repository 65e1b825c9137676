#pragma once

#include "ir/program.hpp"

namespace halocline {

// Transforms that use what is known of a coefficient's values. None changes a result, and all do nothing
// unless the program `has_fixed_coefficients`.

/// The versions that the setup leaves and no step changes, each with the version that the setup makes for it.
std::map<VersionId, VersionId> fixed_coefficients(const Program& program);

/// Steps take a coefficient that varies along one axis at most from its formula, and no longer read its
/// array.
void inline_profiles(Program& program);

/// Sets each coefficient's `Storage`.
void find_storage(Program& program);

}  // namespace halocline
