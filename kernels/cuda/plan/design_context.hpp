#pragma once

#include <map>
#include <set>

#include "kernels/cell_code.hpp"
#include "kernels/cuda/cuda_backend.hpp"
#include "kernels/shared_values.hpp"

namespace halocline {

/// The 32-bit registers of one multiprocessor.
inline constexpr int register_file = 65536;

/// The most that CUDA gives one thread.
inline constexpr int most_registers = 255;

/// With fewer than this many GPUs' worth of blocks, how they fall on the multiprocessors matters.
inline constexpr Index few_waves = 4;

/// How the planes are cut into chunks for the blocks.
enum class Chunking : std::uint8_t {
  Even,
  /// So that the blocks fill the GPU a whole number of times.
  WholeWaves,
  /// The last are the shortest, which leaves less of the GPU idle at the end.
  Tapered
};

/// A stage in the two forms that the time-blocked skeleton runs: for cells far from any face, and with the
/// boundary rules written into its reads.
struct StageForms {
  Stage inner;
  Stage edge;
};

/// What the designs of one program share.
struct DesignContext {
  const Program& program;
  CudaSetting setting;
  Graph graph;
  std::map<const Stage*, StageForms> forms;
  std::map<const Stage*, std::optional<Stage>> with_partials;
  /// With the rules of the last axis written in.
  std::map<const Stage*, Stage> with_ends;
  /// By what a shared value must save.
  std::map<int, SharedValues> sharings;
  /// By a stage, and by a patch's cells, its rows and the kernel's axes.
  std::map<std::pair<const Stage*, Offset>, std::vector<Tap>> patch_rows;
  const CostModel& costs = h100_costs;
  /// While a staged kernel that spilled is designed again: how far short the estimate of its registers fell.
  int missed_registers = 0;
  /// Set while a blocked kernel that spilled in a cluster is designed again.
  bool shuns_clusters = false;

  SharedValues& shared_values(int least_saving) {
    return sharings.try_emplace(least_saving, graph, program, SharingPrices{least_saving, 2}).first->second;
  }

  /// Nanoseconds for a cell, on the whole GPU.
  [[nodiscard]] double cost(const Terms& work) const {
    return costs.nanoseconds(work) / setting.limits.multiprocessors;
  }
  /// The issue slots that a stage's arithmetic takes.
  [[nodiscard]] double instructions(const Stage& stage) const;
  /// Whether all of a pass's arrays stay in the L2 cache.
  [[nodiscard]] bool fits_in_cache(const Pass& pass) const;
};

/// What a plan is expected to need.
struct Assessment {
  int registers = 0;
  /// How many blocks run on a multiprocessor at once.
  int blocks = 1;
  Terms work;
  double cost = 0;
};

/// The cells that a thread's whole patch reads, counted from its first cell.
std::set<Tap> patch_reads(const std::vector<Tap>& taps, const TileShape& shape);

/// The blocks of a kernel that a multiprocessor has room for.
int resident_blocks(const GpuLimits& limits, int threads, int registers, Index shared_bytes);

/// The mean planes for each block, of `count` tiles and planes, when `resident` blocks run at once.
Index best_chunk(Offset count, Index resident, Index extra_turns, Chunking chunking);

/// How a streaming kernel's blocks cover a subdomain.
struct Cover {
  /// The tiles along x and y, and the planes.
  Offset count;
  Index chunk = 0;
  /// With few waves, the idle places of the last count too.
  Index blocks = 0;
};

/// For tiles that store `own` cells, with `together` blocks on each multiprocessor. Sizes are on the kernel's
/// axes.
Cover cover_with_tiles(const GpuLimits& limits, Offset subdomain, Offset own, int together,
                       Index extra_turns);

}  // namespace halocline
