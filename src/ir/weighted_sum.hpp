#pragma once

#include "ir/program.hpp"
#include "ir/weights.hpp"

namespace halocline {

/// A chain of fused multiply-adds in C order. A weight of 0 is left out, so it passes no NaN on. With a
/// `name`, the weights are parameters.
NodeId weighted_sum(Graph& graph, NodeId value, const Weights& weights, const std::string& name = "");

/// Such a chain over one version. Back ends run it from a table, with the same roundings.
struct WeightedSum {
  struct Tap {
    Offset offset;
    double weight = 1;
  };

  VersionId version = no_version;
  std::vector<Tap> taps;
  /// The smallest around the taps.
  Box box;
  /// Some weight is a parameter, so generated code may not hold the weights.
  bool is_parametric = false;

  [[nodiscard]] std::vector<double> weights() const;
};

/// With more taps than this, a sum gets a stage of its own and is not written out as code.
inline constexpr std::size_t longest_inline_sum = 96;

/// If the stage stores such a sum and does nothing else.
std::optional<WeightedSum> as_weighted_sum(const Graph& graph, const Stage& stage);

/// The sums that `roots` depend on and that are too long to write out, by their last nodes.
std::vector<std::pair<NodeId, WeightedSum>> long_sums(const Graph& graph, const std::vector<NodeId>& roots);

}  // namespace halocline
