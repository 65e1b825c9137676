#pragma once

#include "ir/program.hpp"

namespace halocline {

using PatternId = Id<struct Pattern>;

/// A pattern at an offset from some cell.
struct PatternUse {
  PatternId pattern;
  Offset offset;

  friend auto operator<=>(const PatternUse&, const PatternUse&) = default;
};

/// All the nodes of a stage that differ only by a shift: `u * u` and `u[x+1] * u[x+1]` are one pattern.
struct Pattern {
  /// One of them. A leaf's is at offset 0.
  Node node;
  std::vector<PatternUse> operands;
  /// The axes along which a shift changes it.
  AxisFlags varies{};
  /// It tests for a face, which a shift does not move.
  bool is_pinned = false;
  /// The offsets at which the stage has it lie within this. Offset 0 is in their middle.
  Extent spread;
};

struct StagePatterns {
  /// Operands come first.
  IdVector<PatternId, Pattern> patterns;
  std::vector<PatternUse> results;
};

StagePatterns find_patterns(const Graph& graph, const Stage& stage);

/// Where an operand is, for a user that is at `offset`.
PatternUse moved(const StagePatterns& all, PatternUse operand, Offset offset);

}  // namespace halocline
