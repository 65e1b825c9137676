#pragma once

#include "ir/program.hpp"

namespace halocline {

/// What it costs a kernel to keep a value and to read it back, in the units of `Stage::cost`.
struct SharingPrices {
  int write = 0;
  int read = 0;
};

/// A stage that is computed `around` each cell of the results that it serves, beyond the grid's faces too.
struct StagePart {
  Stage stage;
  Extent around;
};

/// Lowering writes a local out at every offset where it is read, so `flux - flux[x-1]` holds the flux twice.
/// This finds such shifted copies, whether or not the case names them, and gives those that are dear enough
/// to earlier parts, which compute them once. No rounding changes.
///
/// The last part has the stage's own results. The others make **locals**, which have the versions after the
/// program's own. Empty if nothing is worth sharing.
std::vector<StagePart> with_shared_values(Graph& graph, const Program& program, const Stage& stage,
                                          SharingPrices prices);

/// Makes ordinary stages of the parts of a light stage, such as a Laplacian of a Laplacian, where its locals
/// have the boundary rules of its inputs. Every kernel can then share them.
void split_nested_stencils(Program& program);

}  // namespace halocline
