#pragma once

#include "kernels/cuda/device/arguments.hpp"
#include "kernels/cuda/plan/design_context.hpp"
#include "kernels/wavefront.hpp"

namespace halocline {

/// Where the skeleton keeps a value. `Held` in kernels/cuda/device/blocked.cuh explains the members.
struct HeldValue {
  int first = 0;
  int reach = 0;
  int shared_age = 0;
  int slots = 1;
  Index shared_at = 0;
  /// The row of shared memory at which an input's or an output's queue begins.
  int queue_at = 0;
};

/// A pass as one scheme runs it, on any tile.
struct Pipeline {
  /// What one segment of the warp pipeline does, with its partial results if the scheme has them.
  Pass pass;
  Scheme scheme = Scheme::Planes;
  /// The grid's number of axes; 3 if the kernel takes a 2-D grid as one plane.
  int dims = 3;
  Wavefront front;
  /// What all segments together read beyond a tile, on the kernel's axes.
  Extent halo;
  int segments = 1;
  /// In a warp pipeline, the input of the next segment that each output is.
  std::map<ValueId, ValueId> handed_on;

  [[nodiscard]] int segment_lag() const { return front.longest_lag + 1; }
  [[nodiscard]] int longest_lag() const { return segments * segment_lag() - 1; }
  [[nodiscard]] bool is_handed_on(ValueId input) const {
    return std::ranges::any_of(handed_on, [&](const auto& item) { return item.second == input; });
  }
  /// The turns from when one segment makes an output until the next one takes it.
  [[nodiscard]] int delay(ValueId output) const {
    if (segments == 1) return 1;
    return segment_lag() + front.windows[handed_on.at(output)].lag - front.windows[output].lag;
  }
};

/// A pipeline on one tile shape. Sizes are on the kernel's axes.
struct BlockedPlan {
  std::shared_ptr<const Pipeline> pipeline;
  TileShape shape;
  /// What neighbouring tiles share on each side; along x, whole pieces.
  Extent halo;
  /// The cells that a tile stores.
  Offset own;
  /// Every patch begins at the same global index modulo this.
  Offset period;
  IdVector<ValueId, HeldValue> held;
  int planes = 0;
  Index shared_bytes = 0;
  /// In a cluster: where in shared memory its mailboxes lie, and what a block posts to another on a turn.
  Index mailboxes_at = 0;
  Index mail_bytes = 0;
  /// For the planes near the faces along z, if this plan cannot meet them.
  std::shared_ptr<const BlockedPlan> ends;

  /// In 2-D, a shape's warps are the segments of the warp pipeline.
  [[nodiscard]] int bands() const { return shape.warps * cuda::warp_size / shape.lanes / pipeline->segments; }
  [[nodiscard]] int cluster() const { return std::max(shape.cluster, 1); }
  [[nodiscard]] Offset whole() const {
    return {Index{shape.lanes} * shape.cells, Index{bands()} * shape.rows * cluster(), 1};
  }
  [[nodiscard]] Index extra_turns() const { return halo.below[2] + pipeline->longest_lag(); }
};

/// Nothing if the skeleton cannot run the pass that way.
std::shared_ptr<const Pipeline> make_pipeline(DesignContext& context, const Pass& pass, Scheme scheme,
                                              int segments);

/// Nothing if the halo leaves no cell of the tile to store, or if its cluster cannot work.
std::optional<BlockedPlan> lay_out_tile(const DesignContext& context,
                                        std::shared_ptr<const Pipeline> pipeline, const TileShape& shape);

Assessment assess(const DesignContext& context, const BlockedPlan& plan);

/// The ages at which a task reads an input from other warps; empty if it never does.
std::set<int> shared_ages(const DesignContext& context, const Pipeline& pipeline, const Task& task,
                          int input);

}  // namespace halocline
