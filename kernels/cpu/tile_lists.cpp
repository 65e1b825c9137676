#include "kernels/cpu/tile_lists.hpp"

#include "kernels/upright.hpp"

namespace halocline {

ListedInTile listed_in(const MappedList& list, const Domain& domain, const Box& box, int dims) {
  const Box mapped = upright(list.box, dims);
  // The copies of the grid that the box reaches into.
  Box periods{{}, {1, 1, 1}};
  for (int axis = 0; axis < max_axes; ++axis) {
    if (!domain.periodic[axis]) continue;
    periods = with_range(periods, axis, floor_div(box.lo[axis], domain.size[axis]),
                         ceil_div(box.hi[axis], domain.size[axis]));
  }
  ListedInTile found;
  for_each_cell(periods, [&](Offset shift) {
    for (int axis = 0; axis < max_axes; ++axis) shift[axis] *= domain.size[axis];
    const Box part = intersection(mapped, shifted(box, Offset{} - shift));
    if (part.empty()) return;
    for_each_row(part, [&](Offset cell) {
      const int row = list.map[cell[1] - mapped.lo[1] + (cell[2] - mapped.lo[2]) * mapped.size()[1]];
      for (; row >= 0 && cell[0] < part.hi[0]; ++cell[0]) {
        const int place = list.map[row + cell[0] - mapped.lo[0]];
        if (place < 0) continue;
        found.cells.push_back(cell + shift);
        found.in_grid.push_back(upright(cell, dims));
        found.places.push_back(place);
      }
    });
  });
  return found;
}

}  // namespace halocline
