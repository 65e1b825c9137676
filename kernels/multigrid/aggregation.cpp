#include "kernels/multigrid/aggregation.hpp"

#include <algorithm>
#include <utility>

namespace halocline {

void Aggregator::sum_links(const GraphTile& tile, int leader) {
  for (int member = leader; member != GraphTile::outside; member = regions_[member].next) {
    for (int k = tile.nodes[member].first_link; k < tile.nodes[member].end_link; ++k) {
      const GraphTile::Link& link = tile.links[k];
      const int other = link.node == GraphTile::outside ? left_out : leaders_[link.node];
      if (other == left_out || other == leader) continue;
      if (regions_[other].link == 0) neighbours_.push_back(other);
      regions_[other].link += link.mean();
    }
  }
  std::ranges::sort(neighbours_);
}

void Aggregator::choose_partner(int leader) {
  // Among near equals the first wins, which makes cubes where the operator is smooth.
  constexpr float clearly_better = 1.1F;
  Region& own = regions_[leader];
  std::pair<float, int> best_free{0, leader};
  std::pair<float, int> closest{0, leader};
  for (const int other : neighbours_) {
    const float link = std::exchange(regions_[other].link, 0);
    const float strength = link / own.diagonal + link / regions_[other].diagonal;
    if (regions_[other].joins == GraphTile::outside && strength > clearly_better * best_free.first)
      best_free = {strength, other};
    if (link > closest.first) closest = {link, other};
  }
  neighbours_.clear();
  if (best_free.first >= least_strength_) {
    own.joins = regions_[best_free.second].joins = leader;
  } else if (closest.first >= least_strength_ * own.diagonal) {
    // Pairs alone would take a round for each small region around a large one.
    own.joins = regions_[closest.second].joins;
  }
}

void Aggregator::end_round() {
  for (int node = 0; node < std::ssize(leaders_); ++node) {
    int& leader = leaders_[node];
    if (leader == left_out || regions_[leader].joins == GraphTile::outside) continue;
    const int joined = regions_[leader].joins;
    if (joined == leader) continue;
    if (leader == node) regions_[joined].diagonal += regions_[node].diagonal;
    regions_[node].next = std::exchange(regions_[joined].next, node);
    leader = joined;
  }
  for (Region& region : regions_) region.joins = GraphTile::outside;
}

const std::vector<int>& Aggregator::leaders(const GraphTile& tile) {
  leaders_.clear();
  regions_.clear();
  for (const GraphTile::Node& node : tile.nodes) {
    float links = 0;
    for (int k = node.first_link; k < node.end_link; ++k) links += tile.links[k].weight;
    leaders_.push_back(node.mass + node.wall >= 4 * links ? left_out : static_cast<int>(leaders_.size()));
    regions_.push_back({.diagonal = node.mass + node.wall + links});
  }
  for (int round = 0; round < rounds_; ++round) {
    for (int node = 0; node < std::ssize(leaders_); ++node) {
      if (leaders_[node] != node || regions_[node].joins != GraphTile::outside) continue;
      sum_links(tile, node);
      choose_partner(node);
    }
    end_round();
  }
  return leaders_;
}

}  // namespace halocline
