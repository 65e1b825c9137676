#include "runtime/multigrid/tiled_graph.hpp"

namespace halocline {
namespace {

struct CellGraph {
  KeyedGrid grid;
  Domain domain;
  Offset tile_size;
  Layout layout;
  multigrid::Level coefficients;

  [[nodiscard]] Offset first_cell(Offset tile) const {
    return {tile[0] * tile_size[0], tile[1] * tile_size[1], tile[2] * tile_size[2]};
  }

  [[nodiscard]] Box cells_of(const Box& tiles) const {
    return intersection({first_cell(tiles.lo), first_cell(tiles.hi)}, domain.box());
  }

  void add_links(Offset cell, const Box& cells, GraphTile& tile) const {
    const Offset strides{1, layout.row_pitch(), layout.plane_pitch()};
    const Offset in_tile{1, cells.size()[0], cells.size()[0] * cells.size()[1]};
    const Index number = std::ssize(tile.nodes) - 1;
    GraphTile::Node& node = tile.nodes.back();
    for (int axis = 0; axis < max_axes && coefficients.links[axis] != nullptr; ++axis) {
      for (const int side : {-1, 1}) {
        const Index index = cell[axis] + side;
        const Index place = node.place + side * strides[axis];
        const Index between = std::min<Index>(node.place, place);
        const float weight = (side > 0 ? coefficients.links : coefficients.back_links)[axis][between];
        const float back = (side > 0 ? coefficients.back_links : coefficients.links)[axis][between];
        if (!domain.periodic[axis] && (index < 0 || index == domain.size[axis])) {
          node.wall += weight;
        } else if (weight + back > 0 && domain.size[axis] > 1) {
          const bool is_in_tile = index >= cells.lo[axis] && index < cells.hi[axis];
          tile.links.push_back(
              {static_cast<int>(place),
               is_in_tile ? static_cast<int>(number + side * in_tile[axis]) : GraphTile::outside, weight,
               back});
        }
      }
    }
    node.end_link = static_cast<int>(tile.links.size());
  }

  void load(Offset at, GraphTile& tile) const {
    const Box cells = cells_of({at, at + Offset{1, 1, 1}});
    for_each_cell(cells, [&](Offset cell) {
      const auto place = static_cast<int>(layout.position(cell));
      tile.nodes.push_back({.key = grid.key_of(cell),
                            .place = place,
                            .mass = coefficients.masses[place],
                            .first_link = static_cast<int>(tile.links.size())});
      add_links(cell, cells, tile);
    });
  }

  [[nodiscard]] Ghost ghost_at(Offset cell) const {
    Offset image;
    Offset corner;
    for (int axis = 0; axis < max_axes; ++axis) {
      image[axis] = cell[axis] - round_down(cell[axis], domain.size[axis]);
      corner[axis] = round_down(image[axis], tile_size[axis]);
    }
    return {grid.owner(corner), grid.key_of(image), static_cast<int>(layout.position(cell))};
  }
};

}  // namespace

TiledGraph graph_of_cells(const KeyedGrid& grid, const LevelGrid& level, const LevelGrid& next, int rank,
                          const Layout& layout, const multigrid::Level& coefficients) {
  const Offset place = grid.partition.place(rank);
  const Box made = box_of(next.made, place);
  CellGraph cells{grid, level.domain, {}, layout, coefficients};
  for (int axis = 0; axis < max_axes; ++axis) cells.tile_size[axis] = level.halves[axis] ? 2 : 1;
  TiledGraph graph{
      .tiles = made.cells(),
      .places = layout.stored.cells(),
      .load = [=](Index number,
                  GraphTile& tile) { cells.load(made.lo + place_in(made.size(), number), tile); },
      .place_of = [=](Index key) { return static_cast<int>(layout.position(grid.cell_of(key))); }};
  const Box owned = box_of(level.owned, place);
  const Extent reach{{1, 1, 1}, {2, 2, 2}};
  const Box around = intersection(level.domain.with_halo(owned, reach), layout.stored);
  for (const Box& box : difference(around, cells.cells_of(made)))
    for_each_cell(box, [&](Offset cell) { graph.ghosts.push_back(cells.ghost_at(cell)); });
  return graph;
}

}  // namespace halocline
