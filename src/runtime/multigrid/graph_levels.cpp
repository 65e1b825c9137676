#include "runtime/multigrid/graph_levels.hpp"

#include "runtime/multigrid/contraction.hpp"

namespace halocline {
namespace {

/// The tiles of a level, which hold some 16 nodes a side. Their borders move from level to level, so that
/// none parts a good conductor for long.
class Tiling {
 public:
  Tiling(const KeyedGrid& grid, Index level) : grid_(grid), side_(Index{16} << level) {}

  /// The key of the first cell of the tile that has this one.
  [[nodiscard]] Index tile_of(Index key) const { return grid_.key_of(widest(corner_of(key), {})); }

  /// The rank that has the middle of that tile.
  [[nodiscard]] int owner(Index key) const {
    if (grid_.partition.ranks() == 1) return 0;
    return grid_.owner(corner_of(key) + Offset{side_ / 2, side_ / 2, side_ / 2});
  }

 private:
  /// The first tile begins before the grid.
  [[nodiscard]] Offset corner_of(Index key) const {
    const Index shift = side_ / 4;
    Offset cell = grid_.cell_of(key);
    for (Index& index : cell) index = round_down(index + shift, side_) - shift;
    return cell;
  }

  KeyedGrid grid_;
  Index side_;
};

/// A rank's own nodes of a level, tile by tile.
struct OwnNodes {
  std::vector<Index> keys;
  std::vector<int> makers;
  std::vector<float> masses;
  std::vector<float> walls;
  std::vector<int> tile_starts;
  std::vector<Index> link_keys;
  std::vector<float> back_weights;
};

std::vector<KeyedNodes> deliver(std::vector<KeyedNodes> made, const Tiling& tiling,
                                const Communicator& communicator) {
  std::vector<std::vector<KeyedNodes::Node>> nodes(communicator.size());
  std::vector<std::vector<KeyedNodes::Link>> links(communicator.size());
  for (KeyedNodes& batch : made) {
    auto link = batch.links.begin();
    for (const KeyedNodes::Node& node : batch.nodes) {
      const int owner = tiling.owner(node.key);
      nodes[owner].push_back(node);
      links[owner].insert(links[owner].end(), link, link + node.links);
      link += node.links;
    }
    batch = {};
  }
  nodes = communicator.deliver(std::move(nodes));
  links = communicator.deliver(std::move(links));
  std::vector<KeyedNodes> from_each_rank(nodes.size());
  for (std::size_t peer = 0; peer < nodes.size(); ++peer)
    from_each_rank[peer] = {std::move(nodes[peer]), std::move(links[peer])};
  return from_each_rank;
}

/// Also gives the level its masses, and its links but for their places.
OwnNodes sorted_into_tiles(const std::vector<KeyedNodes>& from_each_rank, const Tiling& tiling,
                           GraphLevel& level) {
  struct Arrival {
    std::pair<Index, Index> tile_and_key;
    int maker = 0;
    const KeyedNodes::Node* node = nullptr;
    const KeyedNodes::Link* links = nullptr;
  };
  std::vector<Arrival> arrivals;
  for (int maker = 0; maker < std::ssize(from_each_rank); ++maker) {
    const KeyedNodes::Link* links = from_each_rank[maker].links.data();
    for (const KeyedNodes::Node& node : from_each_rank[maker].nodes)
      arrivals.push_back(
          {{tiling.tile_of(node.key), node.key}, maker, &node, std::exchange(links, links + node.links)});
  }
  std::ranges::sort(arrivals, {}, &Arrival::tile_and_key);

  OwnNodes own;
  Index tile = -1;
  for (const auto& [tile_and_key, maker, node, links] : arrivals) {
    if (std::exchange(tile, tile_and_key.first) != tile_and_key.first)
      own.tile_starts.push_back(static_cast<int>(own.keys.size()));
    own.keys.push_back(node->key);
    own.makers.push_back(maker);
    own.masses.push_back(node->mass);
    own.walls.push_back(node->wall);
    level.masses.push_back(node->mass + node->wall);
    for (const auto& [key, weight, back] : std::span(links, node->links)) {
      own.link_keys.push_back(key);
      level.weights.push_back(weight);
      own.back_weights.push_back(back);
    }
    level.links.starts.push_back(static_cast<int>(own.link_keys.size()));
  }
  own.tile_starts.push_back(static_cast<int>(own.keys.size()));
  return own;
}

void load_tile(const OwnNodes& own, const GraphLevel& level, Index number, GraphTile& tile) {
  const int first = own.tile_starts[number];
  const int end = own.tile_starts[number + 1];
  for (int node = first; node < end; ++node) {
    const auto first_link = static_cast<int>(tile.links.size());
    for (int entry = level.links.starts[node]; entry < level.links.starts[node + 1]; ++entry) {
      const int place = level.links.places[entry];
      tile.links.push_back({place, place >= first && place < end ? place - first : GraphTile::outside,
                            level.weights[entry], own.back_weights[entry]});
    }
    tile.nodes.push_back({own.keys[node], node, own.masses[node], own.walls[node], first_link,
                          static_cast<int>(tile.links.size())});
  }
}

/// Fills the level with the aggregates that come to this rank. Returns its graph, which refers to it.
TiledGraph settle(Contraction contraction, const Tiling& tiling, const Machine& machine, GraphLevel& level) {
  std::vector<Index> made_keys;
  for (const KeyedNodes& batch : contraction.made) {
    for (const KeyedNodes::Node& node : batch.nodes) made_keys.push_back(node.key);
  }
  const auto own = std::make_shared<OwnNodes>(
      sorted_into_tiles(deliver(std::move(contraction.made), tiling, machine.communicator), tiling, level));
  const auto directory = std::make_shared<NodeDirectory>(own->keys);
  const auto find = [&](std::vector<Index> keys) {
    return directory->find(keys, [&](Index k) { return tiling.owner(keys[k]); }, machine);
  };

  NodeDirectory::Found sums =
      NodeDirectory(made_keys).find(own->keys, [&](Index k) { return own->makers[k]; }, machine);
  level.parts = std::move(contraction.parts);
  level.sums = std::move(sums.fetch);
  level.own_sums = std::move(sums.places);
  NodeDirectory::Found parents = find(std::move(contraction.parents));
  level.parents = std::move(parents.places);
  level.corrections = std::move(parents.fetch);
  NodeDirectory::Found links = find(std::move(own->link_keys));
  level.links.places = std::move(links.places);
  level.halo = std::move(links.fetch);
  return {.tiles = std::ssize(own->tile_starts) - 1,
          .places = level.halo.first_sent,
          .load = [own, &level](Index number, GraphTile& tile) { load_tile(*own, level, number, tile); },
          .ghosts = std::move(links.ghosts),
          .place_of = [directory](Index key) { return directory->place_of(key); }};
}

}  // namespace

std::vector<GraphLevel> aggregate(TiledGraph finest, const KeyedGrid& grid, int dims, bool is_symmetric,
                                  const Machine& machine) {
  constexpr float usual_strength = 0.2F;
  constexpr Index most_levels = 48;
  std::vector<GraphLevel> levels;
  TiledGraph graph = std::move(finest);
  float least_strength = usual_strength;
  for (double finer_nodes = volume(grid.unknowns.size()); std::ssize(levels) < most_levels;) {
    // The way between two aggregates is longer than the links across their border, so those are weakened.
    // Corrections then overshoot, and every second level goes down twice, which keeps that below a factor of
    // 2 and so the cycle definite. On small levels that would be all launches.
    const bool overshoots = finer_nodes >= 256 && levels.size() <= 12;
    if (overshoots && levels.size() % 2 == 1) levels.back().visits = 2;
    const double scale = overshoots ? 0.75 : 1;
    // The drift through a wall cannot be told from its diffusion.
    Contraction contraction =
        contract(graph, Aggregator(dims, least_strength), {scale, is_symmetric ? scale : 1}, machine);
    const double nodes = machine.communicator.sum(static_cast<double>(contraction.parts.starts.size() - 1));
    if (nodes == 0) break;
    // Where nodes have many links, none is strong, and the levels would stop getting smaller.
    least_strength = nodes > 0.6 * std::exchange(finer_nodes, nodes) ? least_strength / 2 : usual_strength;
    levels.emplace_back();
    graph = settle(std::move(contraction), Tiling(grid, std::ssize(levels)), machine, levels.back());
  }
  return levels;
}

}  // namespace halocline
