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

/// In the program's precision.
NodeId draw_noise(Draft& draft, Noise kind, const NoiseCall& call);

}  // namespace halocline
