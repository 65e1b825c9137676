// The first half of making a round: which slots each task reads and writes, and how long each is needed.
#pragma once

#include <set>

#include "schedule/round.hpp"

namespace halocline {

/// A `Task` before it is in a pass.
struct LooseTask {
  const Stage* stage = nullptr;
  int step = 0;
  std::vector<Slot> reads;
  std::vector<Slot> writes;
  std::vector<Extent> extents;
  std::vector<Handover> handovers;
};

/// Stages written out step after step, with dead ones dropped.
struct Unrolled {
  std::vector<LooseTask> tasks;
  IdVector<Slot, Value> slots;
  /// For each slot, the last task that reads it: -1 for none, past the end if it outlives the round.
  IdVector<Slot, std::ptrdiff_t> last_read;
  /// Coefficients whose boundary rules depend on time. Each stage sees other values beyond the faces.
  std::set<Slot> with_moving_ghosts;
  /// All but its passes.
  Round round;
};

/// Each step is the stages, then the carries, and then the samples of the probes.
Unrolled unroll(const Program& program, const std::vector<const Stage*>& stages,
                const std::vector<Carry>& carries, int steps, const std::vector<const Probe*>& probes);

}  // namespace halocline
