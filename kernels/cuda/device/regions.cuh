// How a thread of a staged tile reads and stores its patch of an array that has a region. Most tiles have
// none of it, so it goes straight to memory and takes no ring.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_REGIONS_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_REGIONS_CUH

#include "kernels/cuda/device/rings.cuh"

namespace halocline::cuda {

/// The patch whose first cell is `first`. A piece lies wholly within one part of an array, or in none.
template <class Plan>
struct PatchInRegion {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  using Cells = Pack<Real, Plan::cells>;
  using Piece = typename Cells::Piece;

  const RingTile<Plan>& tile;
  Cell first;

  template <class Region, int Array>
  [[nodiscard]] HC_INLINE Cells read(int row) const {
    Cells found{};
    HC_UNROLL
    for (int k = 0; k < Cells::pieces; ++k) {
      const PartPlace place = place_of<Region>(row, k);
      if (place.cell < 0) continue;
      const Real* values = static_cast<const Real*>(tile.arrays.at[Array]) + place.cell;
      found.piece[k] = *reinterpret_cast<const Piece*>(values);
      if (!Plan::is_flat) prefetch(values + place.to_next_plane);
    }
    return found;
  }

  template <class Region, int Array>
  HC_INLINE void store(const Cells (&patch)[Plan::rows], bool is_all_own) const {
    HC_UNROLL
    for (int number = 0; number < Plan::rows * Cells::pieces; ++number) {
      const int row = number / Cells::pieces;
      const int k = number % Cells::pieces;
      const PartPlace place = place_of<Region>(row, k);
      if (place.cell < 0) continue;
      Real* values = static_cast<Real*>(tile.arrays.at[Array]) + place.cell;
      if (is_all_own) {
        *reinterpret_cast<Piece*>(values) = patch[row].piece[k];
        continue;
      }
      HC_UNROLL
      for (int cell = 0; cell < Cells::piece_cells; ++cell) {
        if (tile.own.has(first.x + k * Cells::piece_cells + cell, first.y + row))
          values[cell] = patch[row].piece[k].cell[cell];
      }
    }
  }

 private:
  struct PartPlace {
    /// -1 outside the region.
    int cell = -1;
    int to_next_plane = 0;
  };

  /// The host keeps such an array under 2^31 cells.
  template <class Region>
  [[nodiscard]] HC_INLINE PartPlace place_of(int row, int piece) const {
    const int x = wrapped<typename Space::X, Plan::wraps_x>(first.x + piece * Cells::piece_cells);
    const int y = wrapped<typename Space::Y, Plan::wraps_y>(first.y + row);
    const int z = wrapped<typename Space::Z, Plan::wraps_z>(first.z);
    PartPlace place;
    HC_UNROLL
    for (int number = Region::first; number < Region::first + Region::count; ++number) {
      const Part& part = tile.arrays.parts[number];
      const auto i = static_cast<unsigned>(x - narrow(part.lo.x));
      const auto j = static_cast<unsigned>(y - narrow(part.lo.y));
      const auto k = static_cast<unsigned>(z - narrow(part.lo.z));
      const auto width = static_cast<unsigned>(part.size.x);
      const auto height = static_cast<unsigned>(part.size.y);
      const auto planes = static_cast<unsigned>(part.size.z);
      if (i < width && j < height && k < planes)
        place = {narrow(part.first + (i + width * (j + height * k))),
                 k + 1 < planes ? narrow(width * height) : 0};
    }
    return place;
  }

  static HC_INLINE void prefetch([[maybe_unused]] const Real* values) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(values));
#endif
  }
};

}  // namespace halocline::cuda

#endif
