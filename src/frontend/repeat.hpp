#pragma once

#include "frontend/stage_writer.hpp"

namespace halocline {

/// Lowers `repeat` to a loop of stages. The versions that it makes are `time` steps after the step's start.
/// Throws `ExpressionError`.
void write_repeat(Draft& draft, StageWriter& writer, const Statement& loop, double time);

}  // namespace halocline
