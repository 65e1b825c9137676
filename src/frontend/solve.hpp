#pragma once

#include "frontend/stage_writer.hpp"

namespace halocline {

/// Lowers `solve` to a loop of stages. The field gets the time stamp `time`. Throws `ExpressionError`.
void write_solve(Draft& draft, StageWriter& writer, const Statement& statement, double time);

}  // namespace halocline
