#include "convolve/cutting.hpp"

namespace halocline {

Slab Cutting::stored_for(const Slab& wanted) const {
  Slab stored = wanted;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    Index first = wanted.first[axis] - halo[axis];
    Index end = wanted.first[axis] + wanted.count[axis] + halo[axis];
    if (!wraps[axis] || wanted.count[axis] == whole[axis]) {
      first = std::max<Index>(first, 0);
      end = std::min(end, whole[axis]);
    }
    stored.first[axis] = first;
    stored.count[axis] = end - first;
  }
  return stored;
}

Shape Cutting::most_stored(Shape piece) const {
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    const bool is_clipped = !wraps[axis] || piece[axis] >= whole[axis];
    piece[axis] += 2 * halo[axis];
    if (is_clipped) piece[axis] = std::min(piece[axis], whole[axis]);
  }
  return piece;
}

}  // namespace halocline
