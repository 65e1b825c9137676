#pragma once

#include "runtime/multigrid/graph_levels.hpp"

namespace halocline {

/// Nodes that name each other by key, and so can go to any rank.
struct KeyedNodes {
  struct Node {
    Index key = 0;
    float mass = 0;
    float wall = 0;
    int links = 0;
  };
  struct Link {
    Index key = 0;
    float weight = 0;
  };

  std::vector<Node> nodes;
  /// Those of each node in turn, by rising key.
  std::vector<Link> links;
};

/// The aggregates of a rank's tiles.
struct Contraction {
  /// For each place of the finer graph, ghosts too, the key of its aggregate; or `ground`.
  std::vector<Index> parents;
  /// In batches.
  std::vector<KeyedNodes> made;
  /// For each of those nodes, its places in the finer graph.
  PlaceRows parts;
};

/// Collective. A link between aggregates is the sum of those across their border, times `link_scale`.
Contraction contract(const TiledGraph& graph, const Aggregator& aggregator, double link_scale,
                     const Machine& machine);

}  // namespace halocline
