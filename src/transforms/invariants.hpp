#pragma once

#include "ir/program.hpp"

namespace halocline {

/// Moves dear functions of coefficients, such as `exp(-k * dt)`, from the step to the setup, where that saves
/// more than reading their arrays costs. `Program::unhoisted` keeps what was there. No result changes.
void hoist_invariants(Program& program);

}  // namespace halocline
