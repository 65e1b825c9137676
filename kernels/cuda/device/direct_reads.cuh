// How a thread of a flat staged tile reads its inputs straight from memory.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_DIRECT_READS_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_DIRECT_READS_CUH

#include "kernels/cuda/device/rings.cuh"

namespace halocline::cuda {

/// For the patch whose first cell is at `x` and `y`.
template <class Plan>
struct DirectReads {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  using Cells = Pack<Real, Plan::cells>;
  static constexpr bool wraps_evenly = Plan::wraps_x && Space::X::size % Plan::cells == 0;
  static constexpr bool wraps_unevenly = Plan::wraps_x && !wraps_evenly;

  const RingTile<Plan>& tile;
  int x;
  int y;

  /// Whether all that the patch reads, up to `Reach` around it, is in memory just where one would expect.
  /// Along x that must hold for the whole tile, so that no warp has to go both ways.
  template <class Reach>
  [[nodiscard]] HC_INLINE bool is_clear() const {
    const Geometry& g = tile.geometry;
    const Span own{lesser(x, tile.left), greater(x + Plan::cells, tile.left + Plan::width)};
    const Rectangle read = Reach::around({own, {y, y + Plan::rows}});
    return is_plain<typename Space::X>(read.x, Plan::wraps_x, g.stored_lo.x, g.stored_hi.x) &&
           is_plain<typename Space::Y>(read.y, Plan::wraps_y, g.stored_lo.y, g.stored_hi.y);
  }

  /// The cells `X` patches and `Y` rows from the patch's first, if it `is_clear`.
  template <class In, int X, int Y>
  [[nodiscard]] HC_INLINE Cells clear() const {
    if constexpr (In::is_mask) return of_mask<In>(tile.offset_of(x + X * Plan::cells, y + Y));
    auto* own = reinterpret_cast<char*>(tile.template in_array<In::array>(0, tile.offset_of(x, y)));
    return reinterpret_cast<const Cells*>(
        advanced(own, Y, narrow(tile.geometry.row_pitch * sizeof(Real))))[X];
  }

  /// The same for any patch. `mend` must follow, but after all such reads, so that they overlap.
  template <class In, int X, int Y>
  [[nodiscard]] HC_INLINE Cells rough() const {
    const Geometry& g = tile.geometry;
    const int first = wrapped<typename Space::X, wraps_evenly>(x + X * Plan::cells);
    const int row =
        wrapped<typename Space::Y, Plan::wraps_y>(image_of<typename Space::Y, typename In::Rules, 1>(y + Y));
    const int offset =
        tile.offset_of(clamped(first, narrow(g.stored_lo.x), narrow(g.stored_hi.x) - Plan::cells),
                       clamped(row, narrow(g.stored_lo.y), narrow(g.stored_hi.y) - 1));
    if constexpr (In::is_mask) return of_mask<In>(offset);
    return *reinterpret_cast<const Cells*>(tile.template in_array<In::array>(0, offset));
  }

  /// Sets those of the cells that are ghosts, or beyond a seam that cuts through them.
  template <class In, int X, int Y>
  HC_INLINE void mend(Cells& found, double time) const {
    HC_UNROLL
    for (int k = 0; k < Plan::cells; ++k) {
      const Cell cell{x + X * Plan::cells + k, y + Y, 0};
      const bool is_outside = !Span{0, narrow(Space::X::size)}.has(cell.x);
      if (is_outside && (wraps_unevenly || (Space::X::has_faces && In::copies_images)))
        found[k] = image<In>(tile, cell);
      if constexpr (In::has_rules) set_ghost<Space, typename In::Rules>(cell, found[k], tile.geometry, time);
    }
  }

 private:
  template <class In>
  [[nodiscard]] HC_INLINE Cells of_mask(int offset) const {
    return {
        {widened<typename Cells::Piece>(tile.template in_array<In::array, Byte>(0, offset & ~3), offset)}};
  }

  template <class Axis>
  static HC_INLINE bool is_plain(Span read, bool wraps, Index stored_lo, Index stored_hi) {
    const bool is_in_grid = read.begin >= 0 && read.end <= narrow(Axis::size);
    return read.begin >= narrow(stored_lo) && read.end <= narrow(stored_hi) &&
           (is_in_grid || !(Axis::has_faces || wraps));
  }

  template <class In>
  static HC_OUTLINE Real image(RingTile<Plan> of, Cell cell) {
    const int offset = of.template offset_of_image<typename In::Rules>(cell);
    return In::is_mask ? *of.template in_array<In::array, Byte>(0, offset)
                       : *of.template in_array<In::array>(0, offset);
  }
};

}  // namespace halocline::cuda

#endif
