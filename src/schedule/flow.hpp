#pragma once

#include "schedule/binding.hpp"

namespace halocline {

/// The ways through a round that has loops: where each mark leads, and what is still held there.
class Flow {
 public:
  explicit Flow(const Round& round);

  /// The first pass from this one on that is a mark for the host, or the round's end.
  [[nodiscard]] std::size_t next_mark(std::size_t pass) const;
  /// Takes the jump of a pass that is `Mark::Until`, `Mark::Again` or `Mark::Build`, and returns the pass to
  /// go on with.
  std::size_t jump(std::size_t pass, SlotHoldings& slots) const;
  /// For a pass that is `Mark::Until`: its `Again`, if the loop has no other mark for the host.
  [[nodiscard]] std::optional<std::size_t> end_of_plain_loop(std::size_t until) const;

 private:
  const Round* round_;
  /// For each mark that can jump, the pass after which it lands: a `Leave`, a `Loop` or a `Coarsen`.
  std::map<std::size_t, std::size_t> targets_;
  /// The pass that makes each slot, unless the round begins with it, and the last that needs it.
  std::map<Slot, std::size_t> made_at_;
  std::map<Slot, std::size_t> needed_until_;
};

}  // namespace halocline
