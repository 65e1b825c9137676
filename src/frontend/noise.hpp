#pragma once

#include "frontend/draft.hpp"

namespace halocline {

/// What tells one call of `random()` or `normal()` from all others.
struct NoiseCall {
  /// The part of the case, and how many calls come before this one there.
  std::string place;
  int number = 0;
  /// What `step` is ahead of the step's start.
  double step_ahead = 0;
};

/// A number in [0, 1) for each cell and step. Different keys give different numbers.
NodeId uniform_noise(Program& program, Precision precision, Index key = 0, double step_ahead = 0);

/// In the program's precision.
NodeId draw_noise(Draft& draft, Noise kind, const NoiseCall& call);

}  // namespace halocline
