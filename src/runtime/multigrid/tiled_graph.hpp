#pragma once

#include "kernels/multigrid/aggregation.hpp"
#include "kernels/multigrid/job.hpp"
#include "runtime/multigrid/node_directory.hpp"
#include "schedule/levels.hpp"

namespace halocline {

/// A rank's share of a level, as it is seen while the next is made. Tiles are anchored to the whole grid and
/// each has one owner, so the aggregates do not depend on the ranks.
struct TiledGraph {
  Index tiles = 0;
  /// The length of the arrays in which its nodes have their places.
  Index places = 0;
  /// Fills an empty tile. Threads may call it at once.
  std::function<void(Index, GraphTile&)> load;
  /// The nodes outside its tiles that those have links to, or that take a correction here.
  std::vector<Ghost> ghosts;
  /// For a node of its tiles.
  std::function<int(Index key)> place_of;
};

/// The grid of a solve's unknowns within the ranks' partition.
struct KeyedGrid {
  const Partition& partition;
  Box unknowns;

  [[nodiscard]] Index key_of(Offset cell) const { return Layout{{{}, unknowns.size()}}.position(cell); }
  [[nodiscard]] Offset cell_of(Index key) const { return place_in(unknowns.size(), key); }
  [[nodiscard]] int owner(Offset cell) const { return partition.owner(unknowns.lo + cell); }
};

/// The finest level, whose tiles are the cells of the `next` grid that the rank makes. The `coefficients`
/// are in the host's memory, with their halos.
TiledGraph graph_of_cells(const KeyedGrid& grid, const LevelGrid& level, const LevelGrid& next, int rank,
                          const Layout& layout, const multigrid::Level& coefficients);

}  // namespace halocline
