// How a thread of a staged tile finds its cells in a source's or a probe's list.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_PATCH_LISTS_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_PATCH_LISTS_CUH

#include "kernels/cuda/device/ghosts.cuh"

namespace halocline::cuda {

/// The same value, but what is computed from it stays in the branch that this is in. Otherwise every thread
/// converts its cells to f64, for the few that are sampled.
HC_INLINE float kept_here(float value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+f"(value));
#endif
  return value;
}
HC_INLINE double kept_here(double value) { return value; }

template <class Plan>
struct PatchInList {
  using X = typename Plan::Space::X;
  using Y = typename Plan::Space::Y;
  using Z = typename Plan::Space::Z;
  static_assert(Plan::rows * Plan::cells <= 32);

  const ListMap& list;
  Cell first;
  /// The cells that the tile stores.
  Rectangle own;

  /// For each cell of the patch, its place in the list or -1.
  struct Places {
    int of[Plan::rows][Plan::cells];
  };

  /// The loop has no branches, so that the reads of the map overlap.
  [[nodiscard]] HC_INLINE Places places() const {
    Places found;
    HC_UNROLL
    for (int k = 0; k < Plan::rows * Plan::cells; ++k) {
      const int row = list.row_at(wrapped<Y>(first.y + k / Plan::cells), wrapped<Z>(first.z));
      found.of[k / Plan::cells][k % Plan::cells] = list.place_at(row, wrapped<X>(first.x + k % Plan::cells));
    }
    return found;
  }

  /// A bit for each cell of the patch that is listed. A probe takes only the tile's own cells.
  [[nodiscard]] HC_INLINE unsigned listed(bool is_probe) const {
    if (!may_meet<Z>(first.z, 1, list.z) || !may_meet<Y>(first.y, Plan::rows, list.y) ||
        !may_meet<X>(first.x, Plan::cells, list.x))
      return 0;
    const Places all = places();
    unsigned found = 0;
    HC_UNROLL
    for (int k = 0; k < Plan::rows * Plan::cells; ++k) {
      const int x = k % Plan::cells;
      const int y = k / Plan::cells;
      found |= all.of[y][x] >= 0 && (!is_probe || own.has(first.x + x, first.y + y)) ? 1U << k : 0;
    }
    return found;
  }

 private:
  template <class Axis>
  static HC_INLINE bool may_meet(int from, int count, ListMap::Range range) {
    const bool goes_round = !Axis::has_faces && (from < 0 || from + count > narrow(Axis::size));
    return goes_round || (from < range.first + range.count && from + count > range.first);
  }
};

}  // namespace halocline::cuda

#endif
