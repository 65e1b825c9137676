#pragma once

#include "ir/program.hpp"

namespace halocline {

// Two forms of a stage for kernels that know nothing of boundaries. Both add nodes to `graph`, which is a
// copy of the program's.

/// The stage for cells that are further from every face than its reach, and on none.
Stage away_from_edges(Graph& graph, const Stage& stage);

/// Whether a stage has few enough reads, and near enough, for kernels that write each of them out.
bool is_compact(const Stage& stage);

/// The stage for any cell of the grid: each read that may pass a face becomes a choice, by the cell's index,
/// between the plain read and the boundary rule applied to a read inside. It grows with the square of the
/// reach, so it suits compact stencils. Only the faces of the first `axes` axes count, from `first_axis` on.
Stage with_rules_inlined(Graph& graph, const Program& program, const Stage& stage, int axes,
                         int first_axis = 0);

}  // namespace halocline
