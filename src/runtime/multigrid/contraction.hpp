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
    float back = 0;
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

/// The shares that aggregates keep of the diffusion across their borders, and of their walls. Drift does not
/// depend on distance, and is kept whole.
struct LinkScales {
  double diffusion = 1;
  double walls = 1;
};

/// Collective.
Contraction contract(const TiledGraph& graph, const Aggregator& aggregator, LinkScales scales,
                     const Machine& machine);

}  // namespace halocline
