#pragma once

#include "schedule/round.hpp"

namespace halocline {

using BufferId = Id<struct BufferOfRank>;

/// The buffers that a round may use, each made for one region.
using BufferPool = std::map<BufferId, Region>;

struct HeldBuffer {
  BufferId buffer;
  /// How much of its halo is up to date.
  Halo halo = no_halo;

  friend auto operator<=>(const HeldBuffer&, const HeldBuffer&) = default;
};

/// Where the versions are between rounds. All other buffers are free.
using Holdings = std::map<VersionId, HeldBuffer>;

struct PassBinding {
  /// Its inputs, then its outputs.
  std::vector<BufferId> arrays;
  /// The halos to exchange before it.
  std::vector<HeldBuffer> stale;
};

/// Where the slots are, part of the way through a round.
using SlotHoldings = std::map<Slot, HeldBuffer>;

/// A round laid onto buffers. A time loop comes back to the same few: `u = f(u)` has two, which take turns.
struct Binding {
  std::vector<PassBinding> passes;
  /// What the round leaves, and what it has only looked at.
  Holdings left;
  Holdings kept;
};

enum class RoundEffect : std::uint8_t {
  /// What was held is used up.
  Replaces,
  /// What was held stays as it is.
  Observes
};

Binding bind_buffers(const Round& round, RoundEffect effect, const Holdings& held, const BufferPool& pool);

// The same in parts, for a round with loops, which replaces what was held.
SlotHoldings slots_at_entry(const Round& round, const Holdings& held);
/// The passes from `first` up to `end`. `slots` are brought up to there.
std::vector<PassBinding> bind_passes(const Round& round, std::size_t first, std::size_t end,
                                     SlotHoldings& slots, const BufferPool& pool);
Holdings left_by(const Round& round, const SlotHoldings& slots);

/// The first buffer of a region that nothing holds.
BufferId free_buffer(const BufferPool& pool, const Region& region, const Holdings& held);

}  // namespace halocline
