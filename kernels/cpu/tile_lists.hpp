#pragma once

#include "kernels/backend.hpp"

namespace halocline {

/// The cells of a source or a probe that lie in a part of a tile.
struct ListedInTile {
  /// On the kernel's axes. They may lie in the halo of a periodic axis.
  std::vector<Offset> cells;
  /// The same within the grid, on its own axes.
  std::vector<Offset> in_grid;
  /// Their places in the list.
  std::vector<int> places;
};

/// `domain` and `box` are on the kernel's axes.
ListedInTile listed_in(const MappedList& list, const Domain& domain, const Box& box, int dims);

}  // namespace halocline
