#pragma once

#include <cstddef>
#include <functional>

#include <span>
#include "core/box.hpp"
#include "core/precision.hpp"

namespace halocline {

// Boxes of any number of axes, for files. Everything here is in array order.

using Shape = std::vector<Index>;

/// The first `dims` of x, y and z, in array order.
inline Shape shape_of(Offset size, int dims) { return {size.rend() - dims, size.rend()}; }

Index cells_in(const Shape& shape);
/// In floating point, for a shape from a file, whose product may overflow.
double rough_cells_in(const Shape& shape);
/// How far apart neighbours lie along each axis of a packed array, when cells are `cell` apart.
Shape pitches_of(const Shape& shape, Index cell = 1);
Index dot(const Shape& a, const Shape& b);
/// The index of the cell at this place in C order.
Shape index_at(Index position, const Shape& shape);

struct Slab {
  Shape first;
  Shape count;

  static Slab whole(const Shape& shape) { return {Shape(shape.size()), shape}; }
};

/// Values in memory, from a slab's first cell on. The pitches are in bytes.
struct SlabView {
  std::byte* first = nullptr;
  Precision precision = Precision::F64;
  Shape pitches;

  /// The same memory from the first cell of `part`, which lies in `slab`.
  [[nodiscard]] SlabView from(const Slab& part, const Slab& slab) const {
    return {first + (dot(part.first, pitches) - dot(slab.first, pitches)), precision, pitches};
  }
};

/// In C order.
void for_each_index(const Slab& slab, const std::function<void(const Shape&)>& action);

/// Cuts `slab` along multiples of `unit`, into pieces of one unit or else of at most `most_cells`.
void for_each_piece(const Slab& slab, const Shape& unit, Index most_cells,
                    const std::function<void(const Slab&)>& action);

/// Evenly spaced cells in each of two arrays.
struct CellLine {
  Index length = 1;
  std::array<Index, 2> first{};
  std::array<Index, 2> step{};
};

/// Covers `count` cells of two arrays, which have these pitches, with few and long lines.
void for_each_line(const Shape& count, const Shape& pitches, const Shape& other_pitches,
                   const std::function<void(const CellLine&)>& action);

/// Copies `count` cells, each of `bytes`, between two arrays whose pitches are in bytes.
void copy_cells(const Shape& count, Index bytes, const std::byte* from, const Shape& from_pitches,
                std::byte* to, const Shape& to_pitches);

/// The unbroken runs of `slab` in an array of this shape, in order and in cells.
void for_each_run(const Slab& slab, const Shape& shape,
                  const std::function<void(Index position, Index length)>& action);

/// The unbroken runs of a packed piece, each with its place in bytes in an array of this shape.
void for_each_stored_run(const Slab& piece, std::span<const std::byte> cells, const Shape& shape,
                         const std::function<void(Index position, std::span<const std::byte> run)>& action);

}  // namespace halocline
