#pragma once

#include <map>

#include "ir/graph.hpp"

namespace halocline {

enum class LoopAction : std::uint8_t { Compute, Keep, Recall };

struct LoopLine {
  NodeId node;
  LoopAction action = LoopAction::Compute;
  /// Where the node is kept for later loops.
  int place = 0;
};

using RowLoop = std::vector<LoopLine>;

/// A loop that reads more rows than a processor has registers spends its time on reloading pointers and
/// constants. This cuts such a stage into loops that each read a few. The last has all the `results`.
///
/// `nodes` are those that change along a row, operands first. `row_of` has the loads among them, which any
/// loop may repeat.
std::vector<RowLoop> cut_into_loops(const Graph& graph, const std::vector<NodeId>& nodes,
                                    const std::map<NodeId, std::size_t>& row_of,
                                    const std::vector<NodeId>& results);

}  // namespace halocline
