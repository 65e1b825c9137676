#pragma once

#include "ir/program.hpp"

namespace halocline {

// Transforms that drop, split and merge stages. None changes a result.

/// Takes `program.step` as the whole step. Drops the coefficients that only initial values use, and moves
/// what only outputs need to `closing_step`.
void drop_unneeded(Program& program);

/// Gives each long weighted sum a stage of its own.
void split_out_sums(Program& program);

/// Makes one stage of neighbours that read the same arrays, or where the second reads the first only at its
/// own cell. They then share their reads and their common terms.
void merge_stages(Program& program);

/// Writes `Program::dense_sources`, unless a source's value reads what another source has added to.
void join_sources(Program& program);

}  // namespace halocline
