#include "runtime/multigrid/contraction.hpp"

#include "kernels/parallel.hpp"

namespace halocline {
namespace {

template <class Action>
void for_each_tile(const TiledGraph& graph, Index batch, Index batches, const Action& action) {
  GraphTile tile;
  for (Index number = graph.tiles * batch / batches; number < graph.tiles * (batch + 1) / batches; ++number) {
    tile.nodes.clear();
    tile.links.clear();
    graph.load(number, tile);
    action(tile);
  }
}

void fetch_parents(const TiledGraph& graph, std::vector<Index>& parents, const Communicator& communicator) {
  std::vector<std::vector<Index>> keys = ask_owners(graph.ghosts, communicator);
  for (std::vector<Index>& of_one_rank : keys) {
    for (Index& key : of_one_rank) key = parents[graph.place_of(key)];
  }
  const std::vector<std::vector<Index>> answers = communicator.deliver(std::move(keys));
  std::vector<std::size_t> taken(answers.size());
  for (const Ghost& ghost : graph.ghosts) parents[ghost.place] = answers[ghost.owner][taken[ghost.owner]++];
}

/// Adds up the nodes of each aggregate.
class TileSummer {
 public:
  TileSummer(const std::vector<Index>& parents, LinkScales scales, KeyedNodes& made, PlaceRows& parts)
      : parents_(parents), scales_(scales), made_(made), parts_(parts) {}

  void add(const GraphTile& tile) {
    members_.clear();
    for (const GraphTile::Node& node : tile.nodes) {
      if (parents_[node.place] != ground) members_.emplace_back(parents_[node.place], &node);
    }
    std::ranges::sort(members_);
    for (std::span rest = members_; !rest.empty();) {
      const Index key = rest[0].first;
      const auto count =
          std::ranges::find_if(rest, [&](const Member& one) { return one.first != key; }) - rest.begin();
      add_aggregate(tile, key, rest.first(count));
      rest = rest.subspan(count);
    }
  }

 private:
  using Member = std::pair<Index, const GraphTile::Node*>;

  void add_aggregate(const GraphTile& tile, Index key, std::span<const Member> members) {
    double mass = 0;
    double wall = 0;
    crossings_.clear();
    for (const auto& [parent, node] : members) {
      parts_.places.push_back(node->place);
      mass += node->mass;
      wall += node->wall;
      for (int k = node->first_link; k < node->end_link; ++k) {
        const Index other = parents_[tile.links[k].place];
        if (other == ground) wall += tile.links[k].weight;
        if (other != ground && other != key)
          crossings_.emplace_back(other, tile.links[k].weight, tile.links[k].back);
      }
    }
    parts_.starts.push_back(static_cast<int>(parts_.places.size()));
    made_.nodes.push_back(
        {key, static_cast<float>(mass), static_cast<float>(scales_.walls * wall), add_links()});
  }

  /// Both ends of a link add the same weights in the same order, so a symmetric one stays so.
  int add_links() {
    std::ranges::sort(crossings_);
    int count = 0;
    for (std::size_t k = 0; k < crossings_.size(); ++count) {
      const Index other = std::get<Index>(crossings_[k]);
      double forth = 0;
      double back = 0;
      for (; k < crossings_.size() && std::get<Index>(crossings_[k]) == other; ++k) {
        forth += std::get<1>(crossings_[k]);
        back += std::get<2>(crossings_[k]);
      }
      const double diffusion = std::min(forth, back);
      const auto scaled = [&](double sum) {
        return static_cast<float>(sum - diffusion + scales_.diffusion * diffusion);
      };
      made_.links.push_back({other, scaled(forth), scaled(back)});
    }
    return count;
  }

  const std::vector<Index>& parents_;
  LinkScales scales_;
  KeyedNodes& made_;
  PlaceRows& parts_;
  std::vector<Member> members_;
  /// The other aggregate, and the link's two weights.
  std::vector<std::tuple<Index, float, float>> crossings_;
};

}  // namespace

Contraction contract(const TiledGraph& graph, const Aggregator& aggregator, LinkScales scales,
                     const Machine& machine) {
  const int threads = machine.target.threads;
  const Index batches = std::min(graph.tiles, Index{16} * threads);
  Contraction result{.parents = std::vector<Index>(graph.places, ground),
                     .made = std::vector<KeyedNodes>(batches)};
  parallel_for(batches, threads, [&](Index batch, int /*thread*/) {
    Aggregator own = aggregator;
    for_each_tile(graph, batch, batches, [&](const GraphTile& tile) {
      const std::vector<int>& leaders = own.leaders(tile);
      for (std::size_t k = 0; k < leaders.size(); ++k) {
        if (leaders[k] != Aggregator::left_out)
          result.parents[tile.nodes[k].place] = tile.nodes[leaders[k]].key;
      }
    });
  });
  fetch_parents(graph, result.parents, machine.communicator);

  std::vector<PlaceRows> parts(batches);
  parallel_for(batches, threads, [&](Index batch, int /*thread*/) {
    TileSummer summer(result.parents, scales, result.made[batch], parts[batch]);
    for_each_tile(graph, batch, batches, [&](const GraphTile& tile) { summer.add(tile); });
  });
  for (const PlaceRows& rows : parts) {
    const int first = result.parts.starts.back();
    for (const int end : std::span(rows.starts).subspan(1)) result.parts.starts.push_back(first + end);
    result.parts.places.insert(result.parts.places.end(), rows.places.begin(), rows.places.end());
  }
  return result;
}

}  // namespace halocline
