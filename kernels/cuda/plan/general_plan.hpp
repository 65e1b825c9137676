#pragma once

#include "ir/weighted_sum.hpp"
#include "kernels/cuda/plan/design_context.hpp"

namespace halocline {

/// A pass on the general skeleton. Sizes are on the kernel's axes.
struct GeneralPlan {
  /// For each thread.
  int cells = 1;
  Offset tile;
  /// For each input, its first byte in shared memory, or -1.
  std::vector<Index> shared_at;
  Index shared_bytes = 0;
  /// The reach of the inputs that are shared, and of those that are not.
  Offset shared_reach;
  Offset direct_reach;
  /// The planes, counted from a result's, that are taken in one at a time.
  Index first_z = 0;
  Index last_z = 0;
  /// Cells beyond the box are computed too, and not stored. With no branch between them, a thread's cells
  /// hide each other's latency.
  bool computes_all = false;
  int registers = 0;
};

/// One weighted sum, or one within a plane followed by one along z, on the general skeleton.
struct SumPlan {
  GeneralPlan tile;
  /// On the kernel's axes.
  std::vector<WeightedSum> sums;
  /// The number that the second sum reads beyond a face along z, unless that follows from the first one's
  /// input.
  NodeId ghost = no_node;
};

inline bool is_pointwise(const StageInput& input) { return input.extent == Extent{}; }

Offset general_tile(int dims, int cells);
/// Of an input's planes in shared memory.
Index window_bytes(Offset tile, Offset reach, Precision precision);
/// A block may take this much shared memory, and a second still fits to hide its barriers.
Index shared_budget(const GpuLimits& limits);

}  // namespace halocline
