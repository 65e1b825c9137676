#pragma once

#include "ir/program.hpp"

namespace halocline {

/// Where the step adapts, gives each expression of `dt` alone, such as `dt / dx`, a scalar that the host
/// works out. Kernels would otherwise compute it at every cell.
void hoist_step_size(Program& program);

}  // namespace halocline
