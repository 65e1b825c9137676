// Reads an array at any cell, by way of its boundary rules.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_EXTEND_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_EXTEND_CUH

#include "kernels/cuda/device/common.cuh"
#include "math/fold.hpp"

namespace halocline::cuda {

HC_INLINE Index position(const Geometry& geometry, Index x, Index y, Index z) {
  const Triple& origin = geometry.stored_lo;
  return x - origin.x + (y - origin.y) * geometry.row_pitch + (z - origin.z) * geometry.plane_pitch;
}

/// An array with a region. An array that is kept whole is just its pointer.
template <class Real, class Region>
struct PartArray {
  const Real* values;
  const Part* parts;
};

template <class Real>
struct MaskArray {
  const Byte* values;
};

template <class Real, class Arrays>
HC_INLINE const Real* array_at(KeptWhole /*kept*/, const Arrays& arrays, int number) {
  return static_cast<const Real*>(arrays.at[number]);
}

template <class Real, class Arrays>
HC_INLINE MaskArray<Real> array_at(KeptInBytes /*kept*/, const Arrays& arrays, int number) {
  return {static_cast<const Byte*>(arrays.at[number])};
}

template <class Real, int First, int Count, class Arrays>
HC_INLINE PartArray<Real, KeptInParts<First, Count>> array_at(KeptInParts<First, Count> /*kept*/,
                                                              const Arrays& arrays, int number) {
  return {static_cast<const Real*>(arrays.at[number]), arrays.parts};
}

/// Of a cell in an array that is kept in this way; -1 if it has none.
HC_INLINE Index position(KeptWhole /*kept*/, const Geometry& geometry, const Part* /*parts*/, Triple cell) {
  return position(geometry, cell.x, cell.y, cell.z);
}

template <int First, int Count>
HC_INLINE Index position(KeptInParts<First, Count> kept, const Geometry& /*geometry*/, const Part* parts,
                         Triple cell) {
  return kept.position(parts, cell.x, cell.y, cell.z);
}

/// At a cell of the grid.
template <class Real>
HC_INLINE Real value_at(const Geometry& geometry, const Real* array, Index x, Index y, Index z) {
  return array[position(geometry, x, y, z)];
}

template <class Real>
HC_INLINE Real value_at(const Geometry& geometry, MaskArray<Real> array, Index x, Index y, Index z) {
  return array.values[position(geometry, x, y, z)];
}

template <class Real, class Region>
HC_INLINE Real value_at(const Geometry& /*geometry*/, PartArray<Real, Region> array, Index x, Index y,
                        Index z) {
  const Index cell = Region::position(array.parts, x, y, z);
  return cell >= 0 ? array.values[cell] : 0;
}

/// Extends `inner`, a function of the index, past the faces of one axis.
template <class Axis, class Rules, int Number, class Inner>
HC_INLINE auto extend(const Site<Index>& site, Index index, const Inner& inner) {
  const auto face_of = [](Index at) { return 2 * Number + (at < 0 ? 0 : 1); };
  const auto image_of = [&](Index at) { return Rules::fold(face_of(at)).image(at); };
  int folds = 0;
  Index inside = index;
  for (; !Axis::holds(inside, inside + 1, 0); ++folds) inside = image_of(inside);
  auto value = inner(inside);
  // The last fold's rule applies first. More than one fold is rare, so the path is simply walked again.
  for (; folds > 0; --folds) {
    Index ghost = index;
    for (int k = 1; k < folds; ++k) ghost = image_of(ghost);
    value =
        Rules::ghost(face_of(ghost), site, math::abs(static_cast<double>(ghost - image_of(ghost))), value);
  }
  return value;
}

/// The index inside the grid that `index` folds to.
template <class Axis, class Rules, int Number>
HC_INLINE Index folded(Index index) {
  while (!Axis::holds(index, index + 1, 0))
    index = Rules::fold(2 * Number + (index < 0 ? 0 : 1)).image(index);
  return index;
}

/// The position of the cell that any cell is a copy of, if `Rules::only_copy`.
template <class Space, class Rules>
HC_INLINE Index original(const Geometry& geometry, Index x, Index y, Index z) {
  return position(geometry, folded<typename Space::X, Rules, 0>(x), folded<typename Space::Y, Rules, 1>(y),
                  folded<typename Space::Z, Rules, 2>(z));
}

/// The array at any cell: extended along x first, then y, then z.
template <class Space, class Rules, class Array>
HC_OUTLINE auto read_anywhere(const Geometry& geometry, Array array, Index x, Index y, Index z, double step) {
  return extend<typename Space::Z, Rules, 2>({x, y, z, step, geometry.scalars}, z, [&](Index k) {
    return extend<typename Space::Y, Rules, 1>({x, y, k, step, geometry.scalars}, y, [&](Index j) {
      return extend<typename Space::X, Rules, 0>({x, j, k, step, geometry.scalars}, x,
                                                 [&](Index i) { return value_at(geometry, array, i, j, k); });
    });
  });
}

}  // namespace halocline::cuda

#endif
