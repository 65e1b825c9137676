#pragma once

#include "ir/program.hpp"

namespace halocline {

/// Replaces each dear term of the step that depends on one coordinate alone, such as an absorbing layer's
/// `exp(-x^2)`, by a **profile**: a table of its values along that axis, computed once. No result changes.
void hoist_profiles(Program& program);

}  // namespace halocline
