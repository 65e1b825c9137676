// Separable kernels, as a pass along each axis in turn. The result is that of the direct sum but for
// rounding, beyond the faces too: each array between two passes has its operand's rules, with their values
// filtered as it is.
#pragma once

#include "frontend/draft.hpp"

namespace halocline {

/// Why passes cannot give the sum over this operand; empty if they can.
std::string obstacle_to_passes(Draft& draft, NodeId operand);

/// A load that stands for the result until a stage reads it. Each offset at which it is read may need other
/// passes.
NodeId deferred_result(Draft& draft, SeparableSum sum);

/// The two corners of the box of offsets at which the operand is read, for the result at `offset`.
std::array<Offset, 2> furthest_reads(const SeparableSum& sum, Offset offset);

/// Writes the passes for one sequence of stages.
class PassWriter {
 public:
  /// `store` adds a stage with that one result.
  PassWriter(Draft& draft, std::function<void(const Result&)> store)
      : draft_(draft), graph_(draft.program.graph), store_(std::move(store)) {}

  /// `root`, with arrays in place of the deferred results. Coefficients' rules see `time`.
  NodeId with_passes(NodeId root, double time);
  /// For where arrays that were stored earlier may no longer hold, as at the start of a loop.
  void forget() { arrays_.clear(); }

 private:
  NodeId result_at(const SeparableSum& sum, Offset offset, double time);
  /// `value` is the operand after the passes `done`.
  NodeId stored(NodeId value, NodeId operand, const std::vector<KernelLine>& done, double time);

  Draft& draft_;
  Graph& graph_;
  std::function<void(const Result&)> store_;
  std::map<std::pair<NodeId, double>, NodeId> arrays_;
};

}  // namespace halocline
