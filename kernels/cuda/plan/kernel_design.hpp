#pragma once

#include <variant>

#include "kernels/cuda/plan/blocked_plan.hpp"
#include "kernels/cuda/plan/general_plan.hpp"
#include "kernels/cuda/plan/staged_plan.hpp"

namespace halocline {

/// A sparse pass has a thread for each cell, and nothing to choose.
struct ListedPlan {};

/// A pass fitted to one of the CUDA skeletons. Sizes are on the kernel's axes.
struct KernelDesign {
  Estimate estimate;
  int threads = 0;
  int least_blocks = 1;
  /// The blocks that share a tile.
  int cluster = 1;
  Index shared_bytes = 0;
  /// It takes a 2-D grid as one plane, and not upright.
  bool is_flat = false;
  /// The cells that a block stores along x and y.
  Offset tile;
  /// Their first cells' global indices are multiples of this.
  Offset alignment{1, 1, 1};
  /// The turns that a block spends on a chunk besides one for each plane.
  Index extra_turns = 1;
  Chunking chunking = Chunking::Even;
  Index longest_chunk = std::numeric_limits<Index>::max();
  /// All else that its code is written from.
  std::variant<ListedPlan, GeneralPlan, SumPlan, BlockedPlan, StagedPlan> plan;
};

/// For each region of the pass's arrays, where its parts begin in `cuda::Arrays`.
std::map<Region, std::size_t> first_parts(const Pass& pass);
std::size_t part_count(const Region& region);
std::size_t part_count(const Pass& pass);

/// As many as `cuda::Arrays` has room for.
std::vector<ValueId> inputs_with_alike_planes(const Pass& pass);

/// The cheapest of the designs below. Nothing if the pass is too much for one kernel.
std::optional<KernelDesign> design_kernel(DesignContext& context, const Pass& pass);

/// What `design_general` and `design_sums` have in common. `work` has the arithmetic and the reads.
KernelDesign general_design(const DesignContext& context, const Pass& pass, const GeneralPlan& plan,
                            Terms work);

/// For a pass of one stage.
KernelDesign design_general(const DesignContext& context, const Pass& pass);

/// Nothing unless the pass is weighted sums of one array, and they fit in registers.
std::optional<KernelDesign> design_sums(const DesignContext& context, const Pass& pass);

/// Nothing if the pass does not fit in registers and shared memory.
std::optional<KernelDesign> design_blocked(DesignContext& context, const Pass& pass);
KernelDesign design_without_cluster(DesignContext& context, const Pass& pass, const KernelDesign& spilling);
/// All that fit, the cheapest first.
std::vector<TileShape> blocked_shapes(DesignContext& context, const Pass& pass);

/// The same for the staged skeleton, of whose many shapes only the best are given. It may also give nothing
/// if it cannot cost less than `rival`.
std::optional<KernelDesign> design_staged(DesignContext& context, const Pass& pass,
                                          double rival = infinity());
std::vector<TileShape> staged_shapes(DesignContext& context, const Pass& pass);
/// For a staged design that the compiler gave all the `registers` it could, and that still spilled.
KernelDesign roomier_design(DesignContext& context, const Pass& pass, const KernelDesign& spilling,
                            int registers, int spilled_bytes);

}  // namespace halocline
