// How a thread of a staged tile reads and stores its patch of an array that has a region. Most tiles have
// none of it, so it goes straight to memory and takes no ring.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_REGIONS_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_REGIONS_CUH

#include "kernels/cuda/device/rings.cuh"

namespace halocline::cuda {

/// Where a patch lies in all arrays of one region. A piece is wholly within one of their parts, or in none.
template <class Plan, class Region>
class PatchInRegion {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  using Cells = Pack<Real, Plan::cells>;
  using Piece = typename Cells::Piece;
  static constexpr int pieces = Plan::rows * Cells::pieces;

 public:
  HC_INLINE PatchInRegion(const RingTile<Plan>& tile, Cell first) : tile_(tile), first_(first) {
    HC_UNROLL
    for (int number = 0; number < pieces; ++number) places_[number] = place_of(cell_of(number));
  }

  template <int Array>
  [[nodiscard]] HC_INLINE Cells read(int row) const {
    Cells found{};
    HC_UNROLL
    for (int k = 0; k < Cells::pieces; ++k) {
      const auto [cell, in_next_plane] = places_[row * Cells::pieces + k];
      if (cell < 0) continue;
      found.piece[k] = *reinterpret_cast<const Piece*>(values<Array>() + cell);
      if (!Plan::is_flat) prefetch(values<Array>() + in_next_plane);
    }
    return found;
  }

  /// There is a patch for each of the arrays. Only the tile's own cells are stored.
  template <int... Array, class... Patches>
  HC_INLINE void store(const Patches&... patch) const {
    if (!Plan::is_flat && !tile_.planes.has(first_.z)) return;
    HC_UNROLL
    for (int number = 0; number < pieces; ++number) {
      const int place = places_[number].cell;
      const int row = number / Cells::pieces;
      const int k = number % Cells::pieces;
      const auto [x, y, z] = cell_of(number);
      if (place < 0 || !tile_.own.y.has(y)) continue;
      if (x >= tile_.own.x.begin && x + Cells::piece_cells <= tile_.own.x.end) {
        ((*reinterpret_cast<Piece*>(values<Array>() + place) = patch[row].piece[k]), ...);
        continue;
      }
      HC_UNROLL
      for (int cell = 0; cell < Cells::piece_cells; ++cell) {
        if (tile_.own.x.has(x + cell))
          ((values<Array>()[place + cell] = patch[row].piece[k].cell[cell]), ...);
      }
    }
  }

 private:
  struct Place {
    /// -1 outside the region. The host keeps such an array under 2^31 cells.
    int cell = -1;
    int in_next_plane = 0;
  };

  template <int Array>
  [[nodiscard]] HC_INLINE Real* values() const {
    return static_cast<Real*>(tile_.arrays.at[Array]);
  }

  [[nodiscard]] HC_INLINE Cell cell_of(int piece) const {
    return {first_.x + piece % Cells::pieces * Cells::piece_cells, first_.y + piece / Cells::pieces,
            first_.z};
  }

  [[nodiscard]] HC_INLINE Place place_of(Cell cell) const {
    Place place;
    HC_UNROLL
    for (int number = Region::first; number < Region::first + Region::count; ++number) {
      const Part& part = tile_.arrays.parts[number];
      const auto x =
          static_cast<unsigned>(wrapped<typename Space::X, Plan::wraps_x>(cell.x) - narrow(part.lo.x));
      const auto y =
          static_cast<unsigned>(wrapped<typename Space::Y, Plan::wraps_y>(cell.y) - narrow(part.lo.y));
      const auto z =
          static_cast<unsigned>(wrapped<typename Space::Z, Plan::wraps_z>(cell.z) - narrow(part.lo.z));
      const auto width = static_cast<unsigned>(part.size.x);
      const auto height = static_cast<unsigned>(part.size.y);
      const auto planes = static_cast<unsigned>(part.size.z);
      const unsigned own = static_cast<unsigned>(part.first) + x + width * (y + height * z);
      if (x < width && y < height && z < planes)
        place = {narrow(own), narrow(z + 1 < planes ? own + width * height : own)};
    }
    return place;
  }

  static HC_INLINE void prefetch([[maybe_unused]] const Real* cell) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(cell));
#endif
  }

  const RingTile<Plan>& tile_;
  Cell first_;
  Place places_[pieces];
};

}  // namespace halocline::cuda

#endif
