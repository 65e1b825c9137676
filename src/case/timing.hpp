// A case's [time].
#pragma once

#include "case/case.hpp"
#include "case/constants.hpp"
#include "frontend/builder.hpp"

namespace halocline {

/// Sets the case's steps and end, and the program's step size if that adapts.
void read_time(const Entry& time, ProgramBuilder& builder, Constants& constants, Case& problem);

}  // namespace halocline
