#pragma once

#include "kernels/cuda/device/arguments.hpp"
#include "kernels/cuda/plan/design_context.hpp"
#include "kernels/upright.hpp"

namespace halocline {

// kernels/cuda/device/staged.cuh explains zones, patches, deals and rings. Sizes are on the kernel's axes.

/// Where a thread finds the planes of its own patch, of a value that has a ring. `TileShape::keep` has these.
enum class Keep : std::uint8_t {
  InRegisters = 1,
  /// In the ring as long as that holds them for other threads, and then in registers.
  InRingFirst,
  InRing,
  /// As `InRegisters`, but a flat tile's inputs have no rings: threads read them from memory. With one turn,
  /// there is little to gain by a loader.
  InMemory
};

/// A pass with its shared values taken out, whatever the tile.
struct StagedPass {
  Pass pass;
  /// The grid's number of axes; 3 if the kernel takes it as one plane.
  int dims = 3;
  bool is_flat = false;
  /// The grid's first axes. If the last is not among them, the stages have its boundary rules written in.
  int axes_with_ghosts = max_axes;
  Domain domain;
  AxisFlags wraps{};
  /// The distinct extents in x and y. The first is the tile alone.
  std::vector<Extent> zones;

  struct Step {
    Extent needed;
    int zone = 0;
    int lag = 0;
  };
  std::vector<Step> tasks;
  /// Whether each task has a division or a square root.
  std::vector<bool> divides;
  /// Of the task that makes each value, or of the loader.
  IdVector<ValueId, Step> made;

  enum class Ghosts : std::uint8_t {
    None,
    /// The rules need no image.
    Set,
    Mirrored
  };
  IdVector<ValueId, Ghosts> ghosts;
};

/// The ages of a value's planes that something holds; none if `oldest` is negative.
struct Ages {
  int youngest = 1 << 20;
  int oldest = -1;

  [[nodiscard]] bool empty() const { return oldest < 0; }
  [[nodiscard]] bool has(int age) const { return age >= youngest && age <= oldest; }
  void add(int age) { *this = {std::min(youngest, age), std::max(oldest, age)}; }
};

struct StagedValue {
  /// Its ring, if it has any slots.
  int slots = 0;
  Index at = 0;
  int top = 0;
  int rows = 0;
  /// For each deal, the planes of the thread's patch that are in registers.
  std::vector<Ages> held;
  /// Barriers cut a turn into phases. It is made in the first of these, and its ring is read up to the last.
  int phase = 0;
  int last_phase = 0;
};

struct StagedTask {
  int phase = 0;
  /// For each deal, the warps that compute it.
  std::vector<std::vector<int>> warps;
};

struct StagedPlan {
  std::shared_ptr<const StagedPass> staged;
  TileShape shape;
  Offset own;
  /// The cells in a row of any ring, and how many of them come before the tile's own.
  int pitch = 0;
  int margin = 0;
  /// The patches outside the tile, in the order in which they are dealt out, counted in patches.
  std::vector<Offset> outer_patches;
  int deals = 1;
  int phases = 1;
  std::vector<StagedTask> tasks;
  IdVector<ValueId, StagedValue> values;
  Index shared_bytes = 0;

  [[nodiscard]] int threads() const { return shape.warps * cuda::warp_size; }
  [[nodiscard]] int patches() const {
    return shape.columns * shape.bands + static_cast<int>(outer_patches.size());
  }
  [[nodiscard]] bool reads_memory() const { return static_cast<Keep>(shape.keep) == Keep::InMemory; }
  [[nodiscard]] bool is_in_memory(ValueId value) const {
    return (reads_memory() || staged->pass.values[value].region) &&
           staged->pass.is_input(staged->pass.values[value]);
  }
  [[nodiscard]] int age_of(std::size_t task, const Tap& read) const {
    return staged->tasks[task].lag - static_cast<int>(read.offset[2]) -
           staged->made[staged->pass.tasks[task].reads[read.input]].lag;
  }
  /// The turns before a chunk's first plane, and after its last.
  [[nodiscard]] std::pair<int, int> extra_turns() const;
  /// The extra turns, and the turns' worth of time that a block takes to start.
  [[nodiscard]] int idle_turns() const {
    constexpr int turns_to_start = 3;
    const auto [before, after] = extra_turns();
    return before + after + turns_to_start;
  }
};

/// Nothing if the skeleton cannot run the pass. `least_saving` is what a shared value must save to be kept.
std::shared_ptr<const StagedPass> make_staged_pass(DesignContext& context, const Pass& pass, bool is_flat,
                                                   int least_saving);

/// The rows of patches that a thread reads for a stage: along x they count patches, and along y rows.
const std::vector<Tap>& patch_rows(DesignContext& context, const Stage& stage, int dims,
                                   const TileShape& shape);

/// Whether one of the `patch_rows` is of the thread's own patch.
inline bool is_own(const TileShape& shape, const Tap& read) {
  return read.offset[0] == 0 && read.offset[1] >= 0 && read.offset[1] < shape.rows;
}

/// A plan is made in these two steps. The first does not depend on the shape's `keep` or `prefetch`.
StagedPlan deal_out(std::shared_ptr<const StagedPass> staged, const TileShape& shape);
StagedPlan lay_out_rings(DesignContext& context, StagedPlan plan);

Assessment assess(DesignContext& context, const StagedPlan& plan);
/// For each thread, with so many warps on a multiprocessor.
int allowed_registers(int warps);
/// Less than `assess` gives for any plan of this tile.
double least_cost(DesignContext& context, const StagedPass& staged, const TileShape& shape);

}  // namespace halocline
