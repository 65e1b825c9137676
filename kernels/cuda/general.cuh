// The skeleton that runs any one stage. A block has a thread for each cell of a tile in x and y, and streams
// along z. Arrays that are read at several offsets pass through shared memory with their halo; boundary
// rules are applied as the halo is filled.
#ifndef HALOCLINE_KERNELS_CUDA_GENERAL_CUH
#define HALOCLINE_KERNELS_CUDA_GENERAL_CUH

#include "kernels/cuda/extend.cuh"
#include "kernels/cuda/reduce.cuh"

namespace halocline::cuda {

/// An array that the stage reads. `SharedAt` is its first byte in shared memory, or -1 if it is read
/// directly.
template <int Array, class FieldRules, int ReachX, int ReachY, int ReachZ, int SharedAt>
struct Input {
  using Rules = FieldRules;
  static constexpr int array = Array;
  static constexpr int reach_x = ReachX;
  static constexpr int reach_y = ReachY;
  static constexpr int reach_z = ReachZ;
  static constexpr int shared_at = SharedAt;
  /// One more plane than is read or on its way, so that one barrier a plane is enough.
  static constexpr int slots = 2 * ReachZ + planes_ahead + 2;
};

/// `Plan` is generated: the tile's shape, the reach of the shared inputs (`halo`) and of the others
/// (`margin`), `fill` for the shared ones, and `cell`.
template <class Plan>
class GeneralBlock {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  static constexpr int width = Plan::width;
  static constexpr int height = block_threads / width;

 public:
  HC_INLINE GeneralBlock(const Geometry& geometry, const Arrays<Plan::arrays>& arrays)
      : geometry_(geometry), arrays_(arrays) {}

  HC_INLINE void run() {
    Plan plan;
    for (auto word = static_cast<int>(threadIdx.x); word < Plan::tallies * tally::words;
         word += block_threads) {
      words(0)[word] = 0;
    }
    const Triple& tiles = geometry_.tiles;
    for (Index item = blockIdx.x; item < tiles.x * tiles.y * tiles.z; item += gridDim.x) {
      __syncthreads();
      // 64-bit division is slow, so it is left out on axes that the grid lacks.
      const Index rest = Space::Y::size * Space::Z::size == 1 ? 0 : item / tiles.x;
      const Index chunk = Space::Y::size == 1 ? rest : rest / tiles.y;
      corner_ = {geometry_.lo.x + (item - rest * tiles.x) * width,
                 geometry_.lo.y + (rest - chunk * tiles.y) * height,
                 geometry_.lo.z + chunk * geometry_.chunk};
      run_chunk(plan);
    }
    if constexpr (Plan::tallies > 0) {
      plan.finish(*this);
      __syncthreads();
      publish_tallies(words(0), geometry_.tallies, Plan::tallies);
    }
  }

  /// Starts to bring in a plane that will be read `planes_ahead` turns from now. `time` is that of the
  /// array's values.
  template <class In>
  HC_INLINE void fill(double time) {
    constexpr int dz = In::reach_z + planes_ahead;
    if (plane_ + dz < -In::reach_z || plane_ + planes_ahead >= planes_) return;
    constexpr unsigned row = width + 2 * In::reach_x;
    constexpr unsigned cells = row * (height + 2 * In::reach_y);
    const Triple first{corner_.x - In::reach_x, corner_.y - In::reach_y, corner_.z + plane_ + dz};
    const Real* from = array<In>() + position(geometry_, first.x, first.y, first.z);
    Real* to = shared_plane<In>(dz);
    const bool plane_inside = Space::Z::holds(first.z, first.z + 1, 0);
    if (plain_ && plane_inside) {
      for (unsigned cell = threadIdx.x; cell < cells; cell += block_threads) {
        start_copy(to + cell, from + (cell % row + cell / row * geometry_.row_pitch));
      }
      return;
    }
    for (unsigned cell = threadIdx.x; cell < cells; cell += block_threads) {
      const Index x = first.x + cell % row;
      const Index y = first.y + cell / row;
      if (x >= geometry_.hi.x + In::reach_x || y >= geometry_.hi.y + In::reach_y) continue;
      if (plane_inside && Space::X::holds(x, x + 1, 0) && Space::Y::holds(y, y + 1, 0)) {
        start_copy(to + cell, from + (cell % row + cell / row * geometry_.row_pitch));
      } else {
        to[cell] = anywhere<In>(x, y, first.z, time);
      }
    }
  }

  template <class In, bool NearFace>
  [[nodiscard]] HC_INLINE Real read(int dx, int dy, int dz, double time) const {
    if constexpr (In::shared_at >= 0) {
      return shared_plane<In>(
          dz)[(line() + In::reach_y + dy) * (width + 2 * In::reach_x) + column() + In::reach_x + dx];
    } else {
      if (NearFace && (dx != 0 || dy != 0 || dz != 0)) {
        return anywhere<In>(site().x + dx, site().y + dy, site().z + dz, time);
      }
      return array<In>()[at_ + dx + dy * geometry_.row_pitch + dz * geometry_.plane_pitch];
    }
  }

  [[nodiscard]] HC_INLINE Site<Index> site() const {
    return {corner_.x + column(), corner_.y + line(), corner_.z + plane_, geometry_.step, geometry_.scalars};
  }

  HC_INLINE void store(int array, Real value) const { static_cast<Real*>(arrays_.at[array])[at_] = value; }

  /// The block's tally for a result; they come first in shared memory.
  [[nodiscard]] static HC_INLINE Index* words(int result) {
    return reinterpret_cast<Index*>(shared_memory) + Index{result} * tally::words;
  }

 private:
  [[nodiscard]] static HC_INLINE int column() { return static_cast<int>(threadIdx.x % width); }
  [[nodiscard]] static HC_INLINE int line() {
    return height == 1 ? 0 : static_cast<int>(threadIdx.x / width);
  }

  template <class In>
  [[nodiscard]] HC_INLINE const Real* array() const {
    return static_cast<const Real*>(arrays_.at[In::array]);
  }

  template <class In>
  [[nodiscard]] HC_INLINE Real anywhere(Index x, Index y, Index z, double time) const {
    return read_anywhere<Space, typename In::Rules>(geometry_, array<In>(), x, y, z, geometry_.step + time);
  }

  template <class In>
  [[nodiscard]] HC_INLINE Real* shared_plane(int dz) const {
    constexpr int cells = (width + 2 * In::reach_x) * (height + 2 * In::reach_y);
    const unsigned slot = static_cast<unsigned>(plane_ + In::reach_z + dz) % In::slots;
    return reinterpret_cast<Real*>(shared_memory + In::shared_at) + slot * cells;
  }

  HC_INLINE void run_chunk(Plan& plan) {
    planes_ = static_cast<int>(lesser(geometry_.chunk, geometry_.hi.z - corner_.z));
    plane_ = Plan::shares ? -2 * Plan::halo_z - planes_ahead : 0;
    plain_ = corner_.x + width <= geometry_.hi.x && corner_.y + height <= geometry_.hi.y &&
             Space::X::holds(corner_.x, corner_.x + width, Plan::halo_x) &&
             Space::Y::holds(corner_.y, corner_.y + height, Plan::halo_y);
    const Site<Index> start = site();
    const bool active = start.x < geometry_.hi.x && start.y < geometry_.hi.y;
    const bool near_side = !Space::X::holds(start.x, start.x + 1, Plan::margin_x) ||
                           !Space::Y::holds(start.y, start.y + 1, Plan::margin_y);
    for (at_ = position(geometry_, start.x, start.y, start.z); plane_ < planes_;
         ++plane_, at_ += geometry_.plane_pitch) {
      if constexpr (Plan::shares) {
        Plan::fill(*this);
        end_copies();
        if (plane_ < 0) continue;
        await_copies<planes_ahead>();
        __syncthreads();
      }
      if (!active) continue;
      if constexpr (Plan::margin_x + Plan::margin_y + Plan::margin_z > 0) {
        if (near_side || !Space::Z::holds(site().z, site().z + 1, Plan::margin_z)) {
          plan.template cell<true>(*this);
          continue;
        }
      }
      plan.template cell<false>(*this);
    }
  }

  const Geometry& geometry_;
  const Arrays<Plan::arrays>& arrays_;
  Triple corner_{};
  /// Counted from the chunk's first.
  int plane_ = 0;
  int planes_ = 0;
  /// The tile is whole, and its halo is inside the grid along x and y.
  bool plain_ = false;
  Index at_ = 0;
};

}  // namespace halocline::cuda

#endif
