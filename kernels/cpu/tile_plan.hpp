#pragma once

#include "kernels/backend.hpp"
#include "kernels/cell_code.hpp"
#include "kernels/wavefront.hpp"

namespace halocline {

/// How a pass runs on the CPU. A thread takes a tile in x and y and streams it along z through every task,
/// keeping each value's few live planes in its cache. Tiles overlap by the halo, so threads never meet.
/// Everything here is on the kernel's axes.
struct CpuTilePlan {
  /// Where a value's planes lie in a thread's scratch memory. Values may share one: a task then writes each
  /// plane over the oldest of a value that it reads, which it has just brought into the nearest cache.
  struct Ring {
    /// How far outside the tile it has cells, ghosts included.
    Extent extent;
    Index pitch = 0;
    Index plane_bytes = 0;
    Index start = 0;
    int slots = 1;
    /// The plane of turn t lies in slot t - behind.
    int behind = 0;
    /// The first value in the ring.
    ValueId owner;
    /// An output that nothing here reads goes straight to its array.
    bool bypassed = false;
  };

  /// With a task for each part of a stage.
  Pass pass;
  Domain domain;
  Index cell_bytes = 0;
  Wavefront front;
  /// The width of the halo, on both sides together.
  Offset overlap;
  /// The largest tile; its length along z is chosen for each box.
  Offset tile;
  IdVector<ValueId, Ring> rings;
  /// After the rings come spare planes, for ghosts along z and for the terms of reductions.
  Index spare_start = 0;
  Index spare_bytes = 0;
  Index scratch_bytes = 0;
  /// The arrays are too large for any cache.
  bool streams_outputs = false;
  Estimate estimate;
};

/// Whether a plane that the task reads can lie beyond a face along z, where it has to be made.
inline bool needs_spare_plane(const Task& task, const Tap& plane) {
  return plane.offset[2] != 0 || task.around != Extent{};
}

CpuTilePlan plan_cpu_tiles(const Program& program, const Pass& pass, const CpuSetting& setting);

/// `box` cut into tiles, enough of them to keep the threads busy.
std::vector<Box> cut_into_tiles(const CpuTilePlan& plan, const Box& box, int threads);

}  // namespace halocline
