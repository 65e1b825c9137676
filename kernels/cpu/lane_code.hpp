#pragma once

#include "kernels/cell_code.hpp"

namespace halocline {

/// What a generated sweep computes at each cell.
struct SweepBody {
  std::string name;
  std::vector<NodeId> results;
  /// For a load or an image: which of the sweep's planes it reads, and where in that.
  std::function<Tap(const Node&)> place_of;
  int prefetches = 0;
};

/// A `SweepFunction` that works on the vectors of lanes.hpp. What does not change along x, or along x and y,
/// is computed once, outside those loops.
std::string sweep_function(const Graph& graph, const Program& program, const SweepBody& body,
                           ParameterTable& parameters);

}  // namespace halocline
