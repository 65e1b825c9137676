#pragma once

#include "kernels/cuda/kernel_design.hpp"
#include "kernels/wavefront.hpp"

namespace halocline {

/// The arguments of blocked.cuh's `Held`.
struct HeldValue {
  int first = 0;
  int reach = 0;
  int shared_age = 0;
  int slots = 1;
  Index shared_at = 0;
};

/// A pass on the time-blocked skeleton with one tile shape. Sizes are on the kernel's axes.
struct BlockedPlan {
  TileShape shape;
  Wavefront front;
  /// What neighbouring tiles share on each side; along x, whole patches.
  Offset halo;
  /// The cells that a tile stores.
  Offset own;
  /// Every patch begins at the same global index modulo this.
  Offset period;
  std::vector<HeldValue> held;
  int planes = 0;
  Index shared_bytes = 0;
  int registers = 0;
  double cost = 0;
};

/// The cells that a thread's whole patch reads, counted from its first cell.
std::set<Tap> patch_reads(const std::vector<Tap>& taps, const TileShape& shape);

/// The ages at which a task reads a source from other warps; empty if it never does.
std::set<int> shared_ages(const DesignContext& context, const Wavefront& front, const Task& task, int source);

std::string blocked_code(const DesignContext& context, const Pass& pass, const BlockedPlan& plan);

}  // namespace halocline
