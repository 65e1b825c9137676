#pragma once

#include <vector>

#include "math/portable.hpp"

namespace halocline {

/// A piece of an operator's graph, within which nodes are joined into aggregates.
struct GraphTile {
  static constexpr int outside = -1;

  struct Link {
    /// Of the other node, in its rank's arrays.
    int place = 0;
    /// Its number in this tile, or `outside`.
    int node = outside;
    /// In this node's equation, and in the other's. They differ by the drift.
    float weight = 0;
    float back = 0;

    [[nodiscard]] float mean() const { return (weight + back) / 2; }
  };

  struct Node {
    /// The number of one of its cells in the whole grid, in C order.
    Index key = 0;
    int place = 0;
    float mass = 0;
    /// The sum of its links to what is held at 0.
    float wall = 0;
    int first_link = 0;
    int end_link = 0;
  };

  /// By rising key.
  std::vector<Node> nodes;
  std::vector<Link> links;
};

/// Joins nodes in pairs, and those in pairs again, as in Notay's aggregation (2010). Two regions are joined
/// only if the link between them is strong for one of them, so two good conductors stay apart where a poor
/// one lies between. It keeps its memory from tile to tile.
class Aggregator {
 public:
  /// For a node that is tied mostly to 0. Sweeps alone mend its error.
  static constexpr int left_out = -1;

  /// `least_strength` is for a link over the diagonal of each of its two regions, added.
  Aggregator(int rounds, float least_strength) : rounds_(rounds), least_strength_(least_strength) {}

  /// For each node, the number of one in its aggregate, which stands for them all; or `left_out`.
  const std::vector<int>& leaders(const GraphTile& tile);

 private:
  struct Region {
    /// The sum of its nodes' diagonals.
    float diagonal = 0;
    /// The next node of the same region, if there is one.
    int next = GraphTile::outside;
    /// The region that it becomes part of in this round, which may be itself.
    int joins = GraphTile::outside;
    /// Its link to the region that is choosing.
    float link = 0;
  };

  void sum_links(const GraphTile& tile, int leader);
  void choose_partner(int leader);
  void end_round();

  int rounds_;
  float least_strength_;
  std::vector<int> leaders_;
  std::vector<Region> regions_;
  std::vector<int> neighbours_;
};

}  // namespace halocline
