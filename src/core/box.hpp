#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <optional>
#include <string_view>
#include <vector>

#include "math/portable.hpp"

namespace halocline {

inline constexpr int max_axes = 3;
inline constexpr std::array<std::string_view, max_axes> axis_names{"x", "y", "z"};

/// A position, shift or size, in the order x, y, z.
struct Offset : std::array<Index, max_axes> {
  constexpr Offset(Index x = 0, Index y = 0, Index z = 0) : array{x, y, z} {}

  friend constexpr Offset operator+(Offset a, Offset b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
  friend constexpr Offset operator-(Offset a, Offset b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
  friend auto operator<=>(const Offset&, const Offset&) = default;
};

constexpr Offset along(int axis, Index distance) {
  Offset offset;
  offset[axis] = distance;
  return offset;
}

/// The product on each axis.
constexpr Offset products(Offset a, Offset b) { return {a[0] * b[0], a[1] * b[1], a[2] * b[2]}; }

/// The larger of the two on each axis.
constexpr Offset widest(Offset a, Offset b) {
  return {std::max(a[0], b[0]), std::max(a[1], b[1]), std::max(a[2], b[2])};
}

constexpr Offset magnitude(Offset a) { return widest(a, Offset{} - a); }

constexpr bool in_c_order(const Offset& a, const Offset& b) {
  return Offset{a[2], a[1], a[0]} < Offset{b[2], b[1], b[0]};
}

/// The size of an array of up to three axes, which are in array order.
inline Offset size_of(const std::vector<Index>& shape) {
  Offset size{1, 1, 1};
  std::ranges::reverse_copy(shape, size.begin());
  return size;
}

/// In floating point, for estimates of sizes that may be absurd.
constexpr double volume(Offset size) {
  return static_cast<double>(size[0]) * static_cast<double>(size[1]) * static_cast<double>(size[2]);
}

constexpr Index floor_div(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr Index ceil_div(Index a, Index b) { return -floor_div(-a, b); }
constexpr Index round_down(Index a, Index multiple) { return floor_div(a, multiple) * multiple; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

/// How far something goes beyond a cell or a box, on each side. `u[x-2] + u[x+1]` has 2 below and 1 above.
struct Extent {
  Offset below;
  Offset above;

  /// The further side of each axis.
  [[nodiscard]] constexpr Offset reach() const { return widest(below, above); }
  [[nodiscard]] constexpr Offset width() const { return below + above; }
  friend constexpr Extent operator+(const Extent& a, const Extent& b) {
    return {a.below + b.below, a.above + b.above};
  }
  friend auto operator<=>(const Extent&, const Extent&) = default;
};

constexpr Extent both_ways(Offset reach) { return {reach, reach}; }
constexpr Extent widest(const Extent& a, const Extent& b) {
  return {widest(a.below, b.below), widest(a.above, b.above)};
}

/// The cells from `lo` up to, but not including, `hi`.
struct Box {
  Offset lo;
  Offset hi;

  [[nodiscard]] constexpr Offset size() const { return widest(hi - lo, {}); }
  [[nodiscard]] constexpr Index cells() const { return size()[0] * size()[1] * size()[2]; }
  [[nodiscard]] constexpr bool empty() const { return hi[0] <= lo[0] || hi[1] <= lo[1] || hi[2] <= lo[2]; }
  [[nodiscard]] constexpr bool has(Offset cell) const {
    return widest(lo, cell) == cell && widest(cell + Offset{1, 1, 1}, hi) == hi;
  }
  friend auto operator<=>(const Box&, const Box&) = default;
};

constexpr Box shifted(const Box& box, Offset by) { return {box.lo + by, box.hi + by}; }
constexpr Box grown(const Box& box, const Extent& by) {
  return box.empty() ? box : Box{box.lo - by.below, box.hi + by.above};
}
constexpr Box grown(const Box& box, Offset by) { return grown(box, both_ways(by)); }

constexpr Box intersection(const Box& a, const Box& b) {
  return {widest(a.lo, b.lo),
          {std::min(a.hi[0], b.hi[0]), std::min(a.hi[1], b.hi[1]), std::min(a.hi[2], b.hi[2])}};
}

/// How far a box of offsets goes from 0, either way.
constexpr Offset reach_of(const Box& box) {
  return widest(magnitude(box.lo), magnitude(box.hi - Offset{1, 1, 1}));
}

/// The smallest box around both.
constexpr Box hull(const Box& a, const Box& b) {
  return {Offset{} - widest(Offset{} - a.lo, Offset{} - b.lo), widest(a.hi, b.hi)};
}

/// `box` with its extent on one axis replaced.
constexpr Box with_range(Box box, int axis, Index lo, Index hi) {
  box.lo[axis] = lo;
  box.hi[axis] = hi;
  return box;
}

/// Disjoint boxes that cover `outer` less `inner`, which lies inside it.
std::vector<Box> difference(const Box& outer, const Box& inner);

/// `box` cut into pieces of `size`, with smaller ones at the high ends; x varies fastest.
std::vector<Box> tiles(const Box& box, Offset size);

/// `box` cut into pieces of at most `most_cells` that follow each other in C order.
std::vector<Box> slabs(const Box& box, Index most_cells);

/// Calls `action` with the first cell of each row along x, in C order.
template <class Action>
void for_each_row(const Box& box, const Action& action) {
  if (box.empty()) return;
  for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
    for (Index y = box.lo[1]; y < box.hi[1]; ++y) action(Offset{box.lo[0], y, z});
  }
}

template <class Action>
void for_each_cell(const Box& box, const Action& action) {
  for_each_row(box, [&](Offset cell) {
    for (; cell[0] < box.hi[0]; ++cell[0]) action(cell);
  });
}

using AxisFlags = std::array<bool, max_axes>;

constexpr Extent without_axes(Extent extent, AxisFlags axes) {
  for (int axis = 0; axis < max_axes; ++axis) {
    if (axes[axis]) extent.below[axis] = extent.above[axis] = 0;
  }
  return extent;
}

/// The cells around a box that lie within `extent`, and outside the box on at most `axes` axes. A 7-point
/// stencil needs only the faces, and not the edges and corners between them.
struct Halo {
  Extent extent;
  int axes = max_axes;

  friend auto operator<=>(const Halo&, const Halo&) = default;
};

constexpr Halo no_halo{{}, 0};
constexpr Halo widest(const Halo& a, const Halo& b) {
  return {widest(a.extent, b.extent), std::max(a.axes, b.axes)};
}

/// The size of a grid, and which of its axes wrap.
struct Domain {
  Offset size{1, 1, 1};
  std::array<bool, max_axes> periodic{};

  [[nodiscard]] constexpr Box box() const { return {{}, size}; }

  /// The cells that hold values in `box` grown by `halo`: none lie beyond a face that does not wrap.
  [[nodiscard]] constexpr Box with_halo(const Box& inner, const Extent& halo) const {
    return clipped(grown(inner, halo), box());
  }

  /// The part of `cells` within `bounds`, which go all the way round each axis that wraps.
  [[nodiscard]] constexpr Box clipped(Box cells, const Box& bounds) const {
    for (int axis = 0; axis < max_axes; ++axis) {
      if (periodic[axis]) continue;
      cells.lo[axis] = std::max(cells.lo[axis], bounds.lo[axis]);
      cells.hi[axis] = std::min(cells.hi[axis], bounds.hi[axis]);
    }
    return cells;
  }
};

}  // namespace halocline
