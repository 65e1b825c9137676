#pragma once

#include "kernels/filters/operation.hpp"

namespace halocline::filter {

/// Runs fused operations on a CPU, tile by tile. Some window must reach along an axis.
void run_in_tiles(Fused operations, Precision precision, const Shape& shape, const Operands& operands,
                  int threads);

}  // namespace halocline::filter
