#pragma once

#include "frontend/stage_writer.hpp"

namespace halocline {

/// Lowers `repeat` to a loop of stages. Fields get the time stamp `time`. Throws `ExpressionError`.
void write_repeat(Draft& draft, StageWriter& writer, const Statement& loop, double time);

}  // namespace halocline
