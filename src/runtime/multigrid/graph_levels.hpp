#pragma once

#include "runtime/multigrid/tiled_graph.hpp"

namespace halocline {

/// Row n has the places from `starts[n]` up to `starts[n + 1]`.
struct PlaceRows {
  std::vector<int> starts{0};
  std::vector<int> places;
};

/// A rank's share of a level whose nodes are aggregates of the level before, in the host's memory.
struct GraphLevel {
  /// For each node that this rank has made, its places on the level before. Their sums then go to the owners,
  /// where each node picks its own.
  PlaceRows parts;
  NodeFetch sums;
  std::vector<int> own_sums;

  PlaceRows links;
  std::vector<float> weights;
  /// With the walls.
  std::vector<float> masses;
  NodeFetch halo;

  /// For each place of the level before, where its correction is found on this one.
  std::vector<int> parents;
  NodeFetch corrections;

  /// How often it goes to the next level for each correction of its own.
  int visits = 1;
};

/// Collective. Coarsens until no node is left. Every sum has a fixed order, so no bit depends on the
/// ranks or the threads.
std::vector<GraphLevel> aggregate(TiledGraph finest, const KeyedGrid& grid, int dims, bool is_symmetric,
                                  const Machine& machine);

}  // namespace halocline
