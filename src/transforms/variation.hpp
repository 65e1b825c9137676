#pragma once

#include <map>

#include "ir/graph.hpp"

namespace halocline {

/// A bit for each axis along which a node varies, and this one if anything else changes it.
using Variation = unsigned;
inline constexpr Variation otherwise_varying = 1U << max_axes;

/// Of the roots and all that they depend on.
std::map<NodeId, Variation> find_variation(const Graph& graph, const std::vector<NodeId>& roots);

/// Of those nodes, the ones that are `wanted` and are a root or an operand of one that is not.
std::vector<NodeId> largest_parts(const Graph& graph, const std::vector<NodeId>& roots,
                                  const std::function<bool(NodeId)>& wanted);

/// Roughly the instructions that a node takes, with all that it depends on.
int whole_cost(const Graph& graph, NodeId root);

}  // namespace halocline
