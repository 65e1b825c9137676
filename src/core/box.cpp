#include "core/box.hpp"

namespace halocline {

std::vector<Box> difference(const Box& outer, const Box& inner) {
  if (outer.empty()) return {};
  if (inner.empty()) return {outer};
  std::vector<Box> pieces;
  Box rest = outer;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    for (const Box& piece : {with_range(rest, axis, rest.lo[axis], inner.lo[axis]),
                             with_range(rest, axis, inner.hi[axis], rest.hi[axis])}) {
      if (!piece.empty()) pieces.push_back(piece);
    }
    rest = with_range(rest, axis, inner.lo[axis], inner.hi[axis]);
  }
  return pieces;
}

std::vector<Box> tiles(const Box& box, Offset size) {
  std::vector<Box> pieces;
  if (box.empty()) return pieces;
  for (Index z = box.lo[2]; z < box.hi[2]; z += size[2]) {
    for (Index y = box.lo[1]; y < box.hi[1]; y += size[1]) {
      for (Index x = box.lo[0]; x < box.hi[0]; x += size[0]) {
        const Offset corner{x, y, z};
        pieces.push_back(intersection(box, {corner, corner + size}));
      }
    }
  }
  return pieces;
}

std::vector<Box> slabs(const Box& box, Index most_cells) {
  if (box.empty()) return {};
  Offset size;
  for (int axis = 0; axis < max_axes; ++axis) {
    size[axis] = std::clamp<Index>(most_cells, 1, box.size()[axis]);
    most_cells /= box.size()[axis];
  }
  return tiles(box, size);
}

}  // namespace halocline
