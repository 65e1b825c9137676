// Ghost cells for kernels that write them out. Each axis must be longer than the halo, so that an index folds
// only once.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_GHOSTS_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_GHOSTS_CUH

#include "kernels/cuda/device/tile_memory.cuh"
#include "math/fold.hpp"

namespace halocline::cuda {

struct Cell {
  int x;
  int y;
  int z;
};

template <class Axis>
HC_INLINE bool is_beyond(int index) {
  return !Axis::holds(index, index + 1, 0);
}

template <class Space>
HC_INLINE bool is_ghost(Cell cell) {
  return is_beyond<typename Space::X>(cell.x) || is_beyond<typename Space::Y>(cell.y) ||
         is_beyond<typename Space::Z>(cell.z);
}

/// The same cell's index within the grid, on a periodic axis.
template <class Axis, bool Wraps = !Axis::has_faces>
HC_INLINE int wrapped(int index) {
  constexpr int size = static_cast<int>(Axis::size);
  if (!Wraps) return index;
  return index + (index < 0 ? size : 0) - (index >= size ? size : 0);
}

template <class Axis, class Rules, int Number>
HC_INLINE int image_of(int index) {
  if (!is_beyond<Axis>(index)) return index;
  return narrow(index < 0 ? Rules::fold(2 * Number).image(index) : Rules::fold(2 * Number + 1).image(index));
}

template <class Space, class Rules>
HC_INLINE Cell image_of(Cell cell) {
  return {image_of<typename Space::X, Rules, 0>(cell.x), image_of<typename Space::Y, Rules, 1>(cell.y),
          image_of<typename Space::Z, Rules, 2>(cell.z)};
}

template <class Rules, int Number, class Real>
HC_INLINE Real across_face(const Site<Index>& site, int index, int image, Real value) {
  if (index < image) return Rules::ghost(2 * Number, site, image - index, value);
  return index > image ? Rules::ghost(2 * Number + 1, site, index - image, value) : value;
}

/// The value at any cell, from that at its image: extended along x first, then y, then z.
template <class Space, class Rules, class Real>
HC_INLINE Real from_image(Cell cell, Real value, double step, const double* scalars) {
  const Cell image = image_of<Space, Rules>(cell);
  value = across_face<Rules, 0>({cell.x, image.y, image.z, step, scalars}, cell.x, image.x, value);
  value = across_face<Rules, 1>({cell.x, cell.y, image.z, step, scalars}, cell.y, image.y, value);
  return across_face<Rules, 2>({cell.x, cell.y, cell.z, step, scalars}, cell.z, image.z, value);
}

template <class Space, class Rules, class Real>
HC_OUTLINE Real from_image_by_call(Cell cell, Real value, double step, const double* scalars) {
  return from_image<Space, Rules>(cell, value, step, scalars);
}

/// The same, but long rules are compiled once for all the places that call it.
template <class Space, class Rules, class Real>
HC_INLINE Real from_image_once(Cell cell, Real value, double step, const double* scalars) {
  if constexpr (Rules::are_short) return from_image<Space, Rules>(cell, value, step, scalars);
  return from_image_by_call<Space, Rules>(cell, value, step, scalars);
}

/// If the cell is a ghost, `value` is its image's, and becomes its own. `time` is in steps after the launch's
/// first.
template <class Space, class Rules, class Real>
HC_INLINE void set_ghost(Cell cell, Real& value, const Geometry& geometry, double time) {
  if (!is_ghost<Space>(cell)) return;
  if constexpr (Rules::is_one_number) {
    value = Rules::number();
  } else {
    value = from_image_once<Space, Rules>(cell, value, geometry.step() + time, geometry.scalars);
  }
}

struct Rectangle {
  Span x;
  Span y;

  [[nodiscard]] HC_INLINE bool has(int i, int j) const { return x.has(i) && y.has(j); }
};

/// Shares the cells of a rectangle `all` that are not in `inner` among a block's threads. They are numbered
/// without gaps, whole rows first. Most threads have at most one, and keep its place from turn to turn.
template <int Threads>
class Fringe {
 public:
  HC_INLINE Fringe(Rectangle all, Rectangle inner) {
    const Numbering cells(all, inner);
    count_ = cells.count();
    if (thread() < count_) first_ = cells.at(thread());
  }

  /// With the same rectangles again, which would take too many registers to keep.
  template <class Visit>
  HC_INLINE void each(Rectangle all, Rectangle inner, const Visit& visit) const {
    HC_ROLLED
    for (int number = thread(); number < count_; number += Threads) {
      const Place place = number < Threads ? first_ : Numbering(all, inner).at(number);
      visit(all.x.begin + static_cast<int>(place & 0xFFFFU), all.y.begin + static_cast<int>(place >> 16U));
    }
  }

 private:
  /// From the corner of `all`, with y in the upper half.
  using Place = unsigned;

  struct Numbering {
    HC_INLINE Numbering(Rectangle all, Rectangle inner)
        : width(all.x.end - all.x.begin),
          height(all.y.end - all.y.begin),
          left(clamped(inner.x.begin, all.x.begin, all.x.end) - all.x.begin),
          top(clamped(inner.y.begin, all.y.begin, all.y.end) - all.y.begin),
          inner_width(clamped(inner.x.end, all.x.begin + left, all.x.end) - all.x.begin - left),
          inner_height(clamped(inner.y.end, all.y.begin + top, all.y.end) - all.y.begin - top) {}

    [[nodiscard]] HC_INLINE int count() const { return width * height - inner_width * inner_height; }

    [[nodiscard]] HC_INLINE Place at(int number) const {
      const int in_rows = (height - inner_height) * width;
      const bool in_row = number < in_rows;
      const auto place = static_cast<unsigned>(in_row ? number : number - in_rows);
      const auto per_row = static_cast<unsigned>(in_row ? width : width - inner_width);
      const auto x = static_cast<int>(place % per_row);
      const int y = (in_row ? 0 : top) + static_cast<int>(place / per_row);
      return static_cast<Place>(x + (!in_row && x >= left ? inner_width : 0)) |
             static_cast<Place>(y + (in_row && y >= top ? inner_height : 0)) << 16U;
    }

    int width;
    int height;
    int left;
    int top;
    int inner_width;
    int inner_height;
  };

  /// Counted from the last, which have the least other work.
  static HC_INLINE int thread() { return Threads - 1 - static_cast<int>(threadIdx.x); }

  int count_ = 0;
  Place first_ = 0;
};

}  // namespace halocline::cuda

#endif
