// A piece of a multigrid cycle, for the host and a GPU alike. Sizes are arguments, so one kernel serves every
// level of every case. Levels are in f32, and no operation is fused.
#ifndef HALOCLINE_KERNELS_MULTIGRID_JOB_HPP
#define HALOCLINE_KERNELS_MULTIGRID_JOB_HPP

#include "math/portable.hpp"

namespace halocline::multigrid {

/// Where the cells of an array lie.
struct Addressing {
  /// Of the cell at 0, which need not be stored.
  Index origin;
  Index strides[3];

  [[nodiscard]] HC_INLINE Index at(int x, int y, int z) const {
    return origin + x + y * strides[1] + z * strides[2];
  }
};

/// A rank's share of a level. All its arrays lie alike, and corrections are 0 beyond the walls.
struct Level {
  Addressing cells;
  int size[3];
  bool periodic[3];
  /// Indices go round such an axis, and its halo is not read.
  bool wraps[3];
  /// The next level has half as many cells along it.
  bool halves[3];
  /// Each to the next cell along an axis. Those of the cell -1 and of the last are walls, unless it is
  /// periodic.
  float* links[3];
  /// The same links as the next cell has them. They are the same arrays where the operator is symmetric.
  float* back_links[3];
  float* masses;
  float* right_side;
  /// Along y and z, the links and masses from `alike_from` up to `alike_to` are those of the first, which is
  /// then in the cache.
  int alike_from[3];
  int alike_to[3];
};

enum class Work : unsigned char {
  /// `outer` to `to`.
  Feed,
  /// The links and masses of `coarse`.
  Coarsen,
  /// The right side from `outer`, and then as `Start`.
  Enter,
  /// A sweep of Jacobi's method from zeros, and from `from`.
  Start,
  Smooth,
  /// As `Smooth`, into `outer`, which is 0 outside the level.
  Leave,
  Residual,
  /// Sums `from` into the right side of `coarse`. With a weight, also does `Start` there.
  Restrict,
  /// Adds the correction `from`, which is on `coarse`, to `to`.
  Prolong,

  // These are for the nodes of a graph, which count along x from 0.
  /// Each node of `to` gets the value of `from` at its one place in `rows`, or adds that.
  Pick,
  AddPicked,
  /// Each gets the sum of the values in its row.
  SumRow,
  /// As `Start`, `Smooth` and `Residual`, with the links in `rows`.
  StartNode,
  SmoothNode,
  NodeResidual
};

/// Node n has the entries from `starts[n]` up to `starts[n + 1]`.
struct Rows {
  const int* starts;
  const int* places;
  const float* weights;
};

/// Some work on a box of cells. Those of `Coarsen` and `Restrict` are cells of `coarse`.
struct Job {
  Work work;
  bool outer_is_double;
  int dims;
  int lo[3];
  int hi[3];
  float weight;
  const float* from;
  float* to;
  Level level;
  Level coarse;
  Rows rows;
  /// An array of the program's.
  void* outer;
  Addressing outer_cells;
  /// About the sum of the squares of the residual, by which it is scaled into the range of f32.
  const double* squares;
};

/// A step of Jacobi's method. What nothing ties gets no correction.
HC_INLINE float relaxed(float value, float residual, float diagonal, float weight) {
  const float counts = diagonal > 1e-30F ? 1.0F : 0.0F;
  return counts * (value + weight * residual / (diagonal + (1 - counts)));
}

}  // namespace halocline::multigrid

#endif
