#pragma once

#include "core/layout.hpp"
#include "schedule/round.hpp"

namespace halocline {

// Kernels stream along z, so they see a 2-D grid stood upright, with its y as their z. Arrays lie the same
// in memory either way.

constexpr int kernel_axis(int axis, int dims) { return dims == 2 && axis > 0 ? 3 - axis : axis; }
constexpr Offset upright(Offset offset, int dims) {
  return {offset[0], offset[kernel_axis(1, dims)], offset[kernel_axis(2, dims)]};
}
constexpr Box upright(const Box& box, int dims) { return {upright(box.lo, dims), upright(box.hi, dims)}; }
constexpr Extent upright(const Extent& extent, int dims) {
  return {upright(extent.below, dims), upright(extent.above, dims)};
}
inline Layout upright(const Layout& layout, int dims) {
  return {upright(layout.stored, dims), layout.cell_bytes};
}

/// Axes that the grid lacks count as periodic, since they have no faces. A kernel that takes a 2-D grid as
/// one plane passes 3 for `dims`, here and above.
Domain upright_domain(const Grid& grid, int dims);

/// The planes of a value that a streaming kernel holds.
struct Window {
  /// On turn z, plane z - lag is loaded or computed.
  int lag = 0;
  /// That plane and the older ones that are still to be read.
  int planes = 1;
};

/// A pass as a pipeline along z: each task trails what it reads by its reach.
struct Wavefront {
  /// For each value of the pass.
  IdVector<ValueId, Window> windows;
  int longest_lag = 0;
  /// For the tasks that make no value, by their stages and steps.
  std::map<std::pair<const Stage*, int>, int> other_lags;

  [[nodiscard]] int lag_of(const Task& task) const {
    return task.writes.empty() ? other_lags.at({task.stage, task.step}) : windows[task.writes[0]].lag;
  }
};

/// If the pipeline `meets_faces` along z, it also holds the planes that boundary rules may mirror.
Wavefront plan_wavefront(const Pass& pass, int dims, bool meets_faces);

}  // namespace halocline
