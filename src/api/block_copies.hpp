#pragma once

#include "ir/program.hpp"
#include "solver/given_arrays.hpp"
#include "solver/simulation.hpp"

namespace halocline {

// Between this rank's block of a version and a caller's array, whose last axes have the block's shape.

/// Collective.
void write_block(Simulation& simulation, VersionId version, const Program& program, const std::byte* first,
                 const ArrayForm& form);
void read_block(Simulation& simulation, VersionId version, const Program& program, std::byte* first,
                const ArrayForm& form);

}  // namespace halocline
