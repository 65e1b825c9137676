#pragma once

#include "ir/program.hpp"
#include "support/text.hpp"

namespace halocline {

/// For `check`: the walls that the step reads beyond, where they lower its order or may narrow its stability.
Names wall_notes(const Program& program);

}  // namespace halocline
