#pragma once

#include "ir/weights.hpp"

namespace halocline {

/// The lines through the largest weight, from z to x, if their product is the kernel to this precision.
std::optional<std::vector<Weights>> factors_of(const Weights& weights, Precision precision);

}  // namespace halocline
