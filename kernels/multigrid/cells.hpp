// What a multigrid cycle does at one cell of a level that is a grid.
#ifndef HALOCLINE_KERNELS_MULTIGRID_CELLS_HPP
#define HALOCLINE_KERNELS_MULTIGRID_CELLS_HPP

#include "kernels/multigrid/job.hpp"

namespace halocline::multigrid {

/// What is the same for all cells of a row along x.
struct Row {
  int y;
  int z;
  /// The place of the cell at x = 0, and that of its links and mass.
  Index cells;
  Index coefficients;
  /// From a cell to its neighbours along y and z.
  Index below[3];
  Index above[3];
  /// A power of 2 near the residual's norm, or on the way in its inverse.
  double scale;
};

template <Work What>
HC_INLINE Row row_of(const Job& job, int y, int z) {
  const Level& level = What == Work::Restrict ? job.coarse : job.level;
  Row row{y, z, level.cells.at(0, y, z), level.cells.origin, {}, {}, 1};
  HC_UNROLL
  for (int axis = 1; axis < 3; ++axis) {
    const int index = axis == 1 ? y : z;
    const Index stride = level.cells.strides[axis];
    const Index across = (level.size[axis] - 1) * stride;
    row.coefficients +=
        stride *
        (index > level.alike_from[axis] && index < level.alike_to[axis] ? level.alike_from[axis] : index);
    row.below[axis] = level.wraps[axis] && index == 0 ? across : -stride;
    row.above[axis] = level.wraps[axis] && index == level.size[axis] - 1 ? -across : stride;
  }
  if constexpr (What == Work::Enter || What == Work::Leave) {
    const int exponent = (static_cast<int>(to_bits(*job.squares) >> 52U & 0x7FFU) - 1023) / 2;
    row.scale = from_bits(static_cast<Bits>(What == Work::Leave ? 1023 + exponent : 1023 - exponent) << 52U);
  }
  return row;
}

template <int Dims>
HC_INLINE float relaxed(const Level& level, const Row& row, int x, float value, float residual,
                        float weight) {
  const Index at = row.coefficients + x;
  float diagonal = level.masses[at];
  HC_UNROLL
  for (int axis = 0; axis < Dims; ++axis)
    diagonal +=
        level.back_links[axis][at - (axis == 0 ? 1 : level.cells.strides[axis])] + level.links[axis][at];
  return relaxed(value, residual, diagonal, weight);
}

/// From differences, so that a constant in a strong region does not drown the weak links around it.
template <int Dims, bool MayWrapX>
HC_INLINE float residual_at(const Level& level, const Row& row, int x, const float* values) {
  const Index at = row.cells + x;
  const Index known = row.coefficients + x;
  const bool wraps = MayWrapX && level.wraps[0];
  const int last = level.size[0] - 1;
  const int left = wraps && x == 0 ? last : -1;
  const int right = wraps && x == last ? -last : 1;
  const float own = values[at];
  float residual = level.right_side[at] - level.masses[known] * own;
  HC_UNROLL
  for (int axis = 0; axis < Dims; ++axis) {
    const float below = values[at + (axis > 0 ? row.below[axis] : left)];
    const float above = values[at + (axis > 0 ? row.above[axis] : right)];
    residual += level.back_links[axis][known - (axis == 0 ? 1 : level.cells.strides[axis])] * (below - own) +
                level.links[axis][known] * (above - own);
  }
  return residual;
}

HC_INLINE float sum_in_plane(const float* corner, Index down, const bool* has_two) {
  const float row = has_two[0] ? corner[0] + corner[1] : corner[0];
  if (!has_two[1]) return row;
  return row + (has_two[0] ? corner[down] + corner[down + 1] : corner[down]);
}

/// The sum over the fine cells of a coarse one. Along `fixed`, if that is an axis, it takes only `index`.
HC_INLINE float sum_of_parts(const Level& level, const float* values, int x, int y, int z, int fixed = -1,
                             int index = 0) {
  const int coarse[3] = {x, y, z};
  int first[3];
  bool has_two[3];
  HC_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    first[axis] = axis == fixed ? index : coarse[axis] * (level.halves[axis] ? 2 : 1);
    has_two[axis] = axis != fixed && level.halves[axis] && first[axis] + 1 < level.size[axis];
  }
  const float* corner = values + level.cells.at(first[0], first[1], first[2]);
  const Index down = level.cells.strides[1];
  const float near = sum_in_plane(corner, down, has_two);
  return has_two[2] ? near + sum_in_plane(corner + level.cells.strides[2], down, has_two) : near;
}

HC_INLINE int along(int axis, int x, int y, int z) {
  if (axis == 0) return x;
  return axis == 1 ? y : z;
}

/// The two links between a pair of cells.
struct Tie {
  float forth;
  float back;

  /// The part that is diffusion. The rest is drift.
  [[nodiscard]] HC_INLINE float common() const { return forth < back ? forth : back; }
};

/// Summed over a coarse cell's width, between the fine index and the next.
HC_INLINE Tie tie_at(const Level& level, int x, int y, int z, int axis, int index) {
  const float forth = sum_of_parts(level, level.links[axis], x, y, z, axis, index);
  if (level.links[axis] == level.back_links[axis]) return {forth, forth};
  return {forth, sum_of_parts(level, level.back_links[axis], x, y, z, axis, index)};
}

/// The fine links across a coarse face, in series with half of each coarse cell beside it. So a uniform link
/// is halved, and a weak one is kept. No link falls below half, since the way through a cell may be a detour.
/// Drift does not depend on distance, and is kept.
HC_INLINE Tie coarse_tie(const Level& level, int x, int y, int z, int axis) {
  const int index = along(axis, x, y, z);
  const int size = level.size[axis];
  if (!level.halves[axis]) return tie_at(level, x, y, z, axis, index);
  if (level.periodic[axis] && size <= 2) return {0, 0};
  const int last = 2 * index + 1 < size ? 2 * index + 1 : size - 1;
  const bool has_before = index >= 0 && last > 2 * index;
  const bool has_after = last + 2 < size || (level.periodic[axis] && last + 1 == size);
  const Tie face = tie_at(level, x, y, z, axis, last);
  const Tie before = has_before ? tie_at(level, x, y, z, axis, last - 1) : Tie{};
  const Tie after = has_after ? tie_at(level, x, y, z, axis, last + 1) : Tie{};
  // A wall has only one link, and its drift is taken to be that of the next face.
  float common = face.common();
  if (index < 0) common = face.back - (after.back - after.common());
  if (last + 1 == size && !level.periodic[axis]) common = face.forth - (before.forth - before.common());
  if (!(common > 0)) return face;
  const float longer_by =
      (has_before ? 0.5F * common / before.common() : 0) + (has_after ? 0.5F * common / after.common() : 0);
  const float kept = common / (1 + (longer_by < 1 ? longer_by : 1));
  return {face.forth - common + kept, face.back - common + kept};
}

template <int Dims>
HC_INLINE void coarsen(const Job& job, int x, int y, int z) {
  const Index at = job.coarse.cells.at(x, y, z);
  const int walls = (x < 0 ? 1 : 0) + (y < 0 ? 1 : 0) + (z < 0 ? 1 : 0);
  if (walls == 0) job.coarse.masses[at] = sum_of_parts(job.level, job.level.masses, x, y, z);
  HC_UNROLL
  for (int axis = 0; axis < Dims; ++axis) {
    if (walls != (along(axis, x, y, z) < 0 ? 1 : 0)) continue;
    const Tie tie = coarse_tie(job.level, x, y, z, axis);
    job.coarse.links[axis][at] = tie.forth;
    job.coarse.back_links[axis][at] = tie.back;
  }
}

template <class Outer>
HC_INLINE Outer& outer_at(const Job& job, int x, int y, int z) {
  return static_cast<Outer*>(job.outer)[job.outer_cells.at(x, y, z)];
}

template <int Dims, bool MayWrapX>
HC_INLINE float smoothed(const Job& job, const Row& row, int x) {
  return relaxed<Dims>(job.level, row, x, job.from[row.cells + x],
                       residual_at<Dims, MayWrapX>(job.level, row, x, job.from), job.weight);
}

/// Without `IsAtEnd`, the cell is neither the first nor the last of the level along x, nor outside the level.
template <Work What, int Dims, class Outer, bool IsAtEnd = true>
HC_INLINE void do_cell(const Job& job, const Row& row, int x) {
  const Level& level = job.level;
  const int y = row.y;
  const int z = row.z;
  const Index at = row.cells + x;
  if constexpr (What == Work::Feed) {
    job.to[at] = static_cast<float>(outer_at<Outer>(job, x, y, z));
  } else if constexpr (What == Work::Coarsen) {
    coarsen<Dims>(job, x, y, z);
  } else if constexpr (What == Work::Enter) {
    const auto right_side = static_cast<float>(outer_at<Outer>(job, x, y, z) * row.scale);
    job.to[at] = relaxed<Dims>(level, row, x, 0, right_side, job.weight);
    level.right_side[at] = right_side;
  } else if constexpr (What == Work::Start) {
    job.to[at] = relaxed<Dims>(level, row, x, 0, level.right_side[at], job.weight);
  } else if constexpr (What == Work::Smooth) {
    job.to[at] = smoothed<Dims, IsAtEnd>(job, row, x);
  } else if constexpr (What == Work::Leave) {
    const bool is_inside = !IsAtEnd || (x >= 0 && x < level.size[0] && y >= 0 && y < level.size[1] &&
                                        z >= 0 && z < level.size[2]);
    outer_at<Outer>(job, x, y, z) =
        is_inside ? static_cast<Outer>(smoothed<Dims, IsAtEnd>(job, row, x) * row.scale) : 0;
  } else if constexpr (What == Work::Residual) {
    job.to[at] = residual_at<Dims, IsAtEnd>(level, row, x, job.from);
  } else if constexpr (What == Work::Restrict) {
    const float sum = sum_of_parts(level, job.from, x, y, z);
    if (job.weight != 0) job.to[at] = relaxed<Dims>(job.coarse, row, x, 0, sum, job.weight);
    job.coarse.right_side[at] = sum;
  } else {
    job.to[at] += job.from[job.coarse.cells.at(level.halves[0] ? x / 2 : x, level.halves[1] ? y / 2 : y,
                                               level.halves[2] ? z / 2 : z)];
  }
}

}  // namespace halocline::multigrid

#endif
