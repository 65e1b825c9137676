#pragma once

#include "case/case.hpp"
#include "case/constants.hpp"
#include "frontend/builder.hpp"

namespace halocline {

/// `[output.views]`. What they show becomes quantities of the program.
std::vector<View> read_views(const Entry& root, ProgramBuilder& builder, Constants& constants);

}  // namespace halocline
