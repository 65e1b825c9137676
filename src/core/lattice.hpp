#pragma once

#include "core/box.hpp"

namespace halocline {

/// Evenly spaced cells. Each has a number on each axis, from 0 on.
struct Lattice {
  Offset first;
  Offset count{1, 1, 1};
  Offset stride{1, 1, 1};

  [[nodiscard]] Offset cell(Offset number) const { return first + products(number, stride); }
  [[nodiscard]] Box numbers() const { return {{}, count}; }
  /// The numbers of its cells that lie in `box`.
  [[nodiscard]] Box numbers_in(Box box) const {
    for (int axis = 0; axis < max_axes; ++axis) {
      box = with_range(box, axis, ceil_div(box.lo[axis] - first[axis], stride[axis]),
                       ceil_div(box.hi[axis] - first[axis], stride[axis]));
    }
    return intersection(box, numbers());
  }
  /// The smallest box with the cells of these numbers.
  [[nodiscard]] Box around(const Box& some) const {
    return {cell(some.lo), cell(some.hi - Offset{1, 1, 1}) + Offset{1, 1, 1}};
  }
};

}  // namespace halocline
