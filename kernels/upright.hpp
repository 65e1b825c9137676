#pragma once

#include "core/layout.hpp"
#include "ir/boundary.hpp"
#include "ir/grid.hpp"

namespace halocline {

// Kernels stream along z, so they see a 2-D grid stood upright, with its y as their z. Arrays lie the same
// in memory either way.

constexpr int kernel_axis(int axis, int dims) { return dims == 2 && axis > 0 ? 3 - axis : axis; }
constexpr Offset upright(Offset offset, int dims) {
  return {offset[0], offset[kernel_axis(1, dims)], offset[kernel_axis(2, dims)]};
}
constexpr Box upright(const Box& box, int dims) { return {upright(box.lo, dims), upright(box.hi, dims)}; }
constexpr Extent upright(const Extent& extent, int dims) {
  return {upright(extent.below, dims), upright(extent.above, dims)};
}
constexpr Side upright(Side side, int dims) { return {kernel_axis(side.axis, dims), side.high}; }
inline Layout upright(const Layout& layout, int dims) {
  return {upright(layout.stored, dims), layout.cell_bytes};
}

/// From 0 to 5: the low face and the high one of each axis in turn. `side` is on the kernel's axes.
constexpr int face_number(Side side) { return 2 * side.axis + (side.high ? 1 : 0); }

/// Axes that the grid lacks count as periodic, since they have no faces. A kernel that takes a 2-D grid as
/// one plane passes 3 for `dims`, here and above.
inline Domain upright_domain(const Grid& grid, int dims) {
  Domain domain{.size = upright(grid.domain.size, dims)};
  for (int axis = 0; axis < max_axes; ++axis) {
    domain.periodic[kernel_axis(axis, dims)] = axis >= grid.dims || grid.domain.periodic[axis];
  }
  return domain;
}

}  // namespace halocline
