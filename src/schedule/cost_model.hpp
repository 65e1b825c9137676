#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace halocline {

/// The terms of the cost model. A back end counts how much of each a kernel takes for one cell, and a device
/// has a price for each.
struct Terms {
  // Instructions. An f64 operation counts for more than one where the device is slower at it.
  double arithmetic = 0;
  /// Bytes that are read or written in a cache or in shared memory.
  double near_bytes = 0;
  /// 32-bit words that a thread gets from another, by a shuffle or through shared memory.
  double borrowed_words = 0;
  /// 32-bit words that a tile loader moves between an array and registers.
  double moved_words = 0;
  double barriers = 0;
  /// The general kernel works out positions for each cell, and more for each thread and plane.
  double indexed_cells = 0;
  double indexed_threads = 0;
  /// The staged kernel: bytes into and out of its rings, words that move up a thread's planes in registers,
  /// the tasks, arrays and barriers that a thread meets, and the patches that are dealt out.
  double ring_bytes = 0;
  double aged_words = 0;
  double staged_calls = 0;
  double started_threads = 0;
  /// For each turn of a tile at a face, the values whose ghosts come from images.
  double ruled_values = 0;
  /// A block's tasks, and its busiest warp's instructions, come one after the other. Only other blocks can
  /// fill their waits, so these are divided by the blocks on a multiprocessor.
  double waited_tasks = 0;
  double waited_instructions = 0;
  /// So are its waits for memory, where it has no loader.
  double waited_memory = 0;
  /// Each step of a source or a probe holds one block up, and so the whole kernel.
  double waited_lists = 0;

  // Traffic to and from memory.
  double fetched_bytes = 0;
  /// Those in a tile's halo, which a neighbouring tile has often brought into the cache.
  double refetched_bytes = 0;
  double stored_bytes = 0;
  /// Each row of a tile wastes part of a cache line.
  double rows = 0;
  double staged_refetched_bytes = 0;
  double staged_rows = 0;

  // Conditions, which count 1 if they hold. Their price multiplies the time for instructions.
  double spills = 0;
  /// The kernel has a second plan for the planes near the faces along z.
  double has_ends = 0;
  /// Its tile is a cluster, whose turns are unrolled so that fewer planes are moved between registers.
  double clustered = 0;
  double general_issue = 0;
  double staged_issue = 0;
  /// The share of a thread's registers that will probably spill.
  double staged_spills = 0;
  /// How often one step must be doubled to make the kernel's. A long turn outgrows the instruction cache.
  double fused_steps = 0;
  /// How often a multiprocessor's warps must be doubled to hide each other's waits, and the work of the idle
  /// ones to match that of the busiest.
  double missing_warps = 0;
  double idle_warps = 0;
  /// How often the live planes must be halved to fit in the cache.
  double cache_overflow = 0;

  // These multiply the time for traffic.
  double fits_in_cache = 0;
  /// A pipeline of warps has few rows on their way at once.
  double warp_pipeline = 0;
  /// Each division ends in a branch, so a thread's cells go one after the other while the bus waits at a
  /// barrier.
  double divides = 0;
  /// How often four arrays must be doubled to make a time-blocked kernel's. Its loader keeps few rows of
  /// each.
  double many_arrays = 0;
  double general_traffic = 0;
  double staged_traffic = 0;
  double staged_in_cache = 0;
  /// The same, for a kernel that has neither a loader nor a barrier to wait for.
  double direct_in_cache = 0;
  /// As `staged_spills`. Spilled registers share the way to memory.
  double spilled_traffic = 0;
  /// One over the planes that a multiprocessor has on their way.
  double short_prefetch = 0;

  // These multiply `CostModel::overlap`.
  double general_overlap = 0;
  double staged_overlap = 0;
  /// A flat tile loads, and then computes. This is one over the blocks that could do the other meanwhile.
  double lone_sheet = 0;
};

enum class TermRole : std::uint8_t { Instructions, Traffic, InstructionFactor, TrafficFactor, OverlapFactor };

struct CostTerm {
  std::string_view name;
  TermRole role;
  double Terms::* member;
};

extern const std::array<CostTerm, 45> cost_terms;

/// What work costs on one kind of device. bench/costs has timings, and bench/cost_fit.py fits these to them.
struct CostModel {
  std::string_view device;
  /// For one multiprocessor or core.
  double instructions_per_nanosecond = 1;
  double bytes_per_nanosecond = 1;
  /// The two times combine as a p-norm with this p: 1 adds them, and infinity would take the longer.
  double overlap = 1;
  /// The fixed time to start a kernel.
  double launch_nanoseconds = 0;
  /// What a rank reads and writes when it copies halos, whose rows are often short.
  double packed_bytes_per_nanosecond = 1;
  Terms prices;

  /// The nanoseconds for one cell, on one multiprocessor or core: for its instructions alone, for its traffic
  /// alone, and for both.
  struct Times {
    double computing = 0;
    double moving = 0;
  };
  [[nodiscard]] Times times(const Terms& work) const;
  [[nodiscard]] double nanoseconds(const Terms& work) const;
};

/// Other GPUs are planned for with an H100's prices and their own limits.
extern const CostModel h100_costs;
extern const CostModel cpu_costs;

}  // namespace halocline
