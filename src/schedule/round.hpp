#pragma once

#include <functional>
#include <map>

#include "ir/program.hpp"

namespace halocline {

/// A version at one step of a round. Slots are what buffers are assigned to.
using Slot = Id<struct SlotOfRound>;
using ValueId = Id<struct Value>;

/// An array that a pass reads or makes.
struct Value {
  Slot slot;
  FieldId field;
  Region region;
  Storage storage;
  /// In steps after the start of the round.
  double time = 0;
  /// How far outside the subdomain it is needed, and on how many axes at once.
  Extent halo;
  int halo_axes = 0;
  /// The furthest that any one stage reads it.
  Extent read;
  /// Its place among the pass's inputs and then outputs; -1 if it never leaves the kernel.
  int array = -1;
  /// A local of transforms/sharing.hpp has no slot and no field. It is needed this far around the cells of
  /// the grid that lie in `halo`.
  Extent around;
  /// For an output: an input whose buffer it may take, since each cell of that is read only to make this one.
  ValueId replaces;

  [[nodiscard]] bool is_local() const { return around != Extent{}; }
  friend auto operator<=>(const Value&, const Value&) = default;
};

/// At the end of a loop, `to` takes over the buffer of `from`.
struct Handover {
  Slot to;
  Slot from;

  friend auto operator<=>(const Handover&, const Handover&) = default;
};

/// A stage at one step of a round.
struct Task {
  const Stage* stage = nullptr;
  int step = 0;
  /// For each of the stage's inputs and of its stored results.
  std::vector<ValueId> reads;
  std::vector<ValueId> writes;
  /// How far each of `reads` is read on each side, mirror images included.
  std::vector<Extent> extents;
  /// How far outside the subdomain it is computed, and how much further if it makes locals.
  Extent halo;
  Extent around;
  /// For `Mark::Again` and `Mark::Leave`.
  std::vector<Handover> handovers;

  friend auto operator<=>(const Task&, const Task&) = default;
};

/// A run of stages with one halo exchange before it.
struct Pass {
  std::vector<Task> tasks;
  IdVector<ValueId, Value> values;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Inputs that nothing needs afterwards. At the end of a loop, also what each of its rounds has needed.
  std::vector<Slot> last_reads;

  /// A pass of several tasks begins with one that stores.
  [[nodiscard]] const Stage& first_stage() const { return *tasks.front().stage; }
  [[nodiscard]] bool reduces() const { return first_stage().reduces(); }
  [[nodiscard]] bool is_input(const Value& value) const {
    return value.array >= 0 && value.array < std::ssize(inputs);
  }
  [[nodiscard]] Index arrays() const { return std::ssize(inputs) + std::ssize(outputs); }
  /// Whether any of its arrays covers only a part of the grid.
  [[nodiscard]] bool has_regions() const;
  /// The widest halo of any value. That need not be an input: a stage of pure noise reads none.
  [[nodiscard]] Extent halo() const;
  /// Those of the sources and probes that go with its stages, in rising order.
  [[nodiscard]] std::vector<ListId> lists() const;

  friend auto operator<=>(const Pass&, const Pass&) = default;
};

/// A list of stages, repeated for some steps and cut into passes.
struct Round {
  int steps = 1;
  std::vector<Pass> passes;
  /// Some of them run several times, or not at all, as schedule/flow.hpp says.
  bool has_loops = false;
  /// The versions that it needs, and those that it leaves.
  std::map<VersionId, Slot> entry;
  std::map<VersionId, Slot> exit;

  IdVector<Slot, Region> regions;
  /// Those of `entry` that are masks. They have buffers of their own, which no count here takes in.
  Index masks = 0;
  /// `Estimate::wraps` of each pass's kernel, once the planner has chosen those.
  std::vector<AxisFlags> wraps;
  /// Whether each pass's interior is computed while its halos travel; if this is empty, none is.
  std::vector<bool> hides_exchange;

  /// What a pass's arrays must hold of a halo.
  [[nodiscard]] Extent stored_halo(std::size_t pass, Extent halo) const;
  /// The most buffers of a region in use at once.
  [[nodiscard]] Index buffers(const Region& region) const;
  /// The most at once besides those of `entry`, if they are never freed.
  [[nodiscard]] Index most_made(const Region& region) const;
  /// For each pass, how far beyond a box it must be computed if no halo is exchanged within the round.
  [[nodiscard]] std::vector<Extent> overlaps() const;
};

/// Whether two neighbouring passes should become the one `joined`.
using JoinTest = std::function<bool(const Pass& first, const Pass& second, const Pass& joined)>;

/// A sequence run once, in as few passes as `should_join` allows; without it, a pass for each stage.
Round single_round(const Program& program, const Sequence& sequence, const JoinTest& should_join = nullptr);

/// Whether the step only stores, and adds sources that are `dense_sources`. Reductions need passes of their
/// own.
bool can_fuse_steps(const Program& program);

/// Several steps in one pass, which can run only if `can_fuse_steps`. It adds the sources, and after each
/// step samples those of the `probes` that are due.
Round fused_steps(const Program& program, int steps, const std::vector<const Probe*>& probes = {});

}  // namespace halocline
