// The staged skeleton, for passes of many arrays or much arithmetic. Like the blocked one, a block streams a
// tile along z through every stage of a pass. Here the planes that are read sideways lie in rings in shared
// memory, ghosts included, so no stage tests for a face, and each stage is computed only in the *zone* around
// the tile where it is needed. docs/architecture.md draws it.
//
// The zones are cut into *patches* of `cells` x `rows`, which are dealt out to the threads, the tile's own
// first. A thread's patch in one deal is the same for all stages, so values that are read only along z stay
// in its registers. A *flat* plan takes a 1-D or 2-D grid as one plane, in one turn.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_STAGED_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_STAGED_CUH

#include "kernels/cuda/device/direct_reads.cuh"
#include "kernels/cuda/device/hopeful.cuh"
#include "kernels/cuda/device/patch_lists.cuh"
#include "kernels/cuda/device/regions.cuh"
#include "kernels/cuda/device/rings.cuh"

namespace halocline::cuda {

/// Where a patch lies, in patches from the tile's corner.
struct alignas(4) PatchPlace {
  short x;
  short y;
};

/// A value whose ghosts are read up to `Reach` beyond the faces.
template <class InRing, class Rules, class Reach>
struct Mirrored {
  double time;
};

/// Moves a patch's planes on by one age.
template <class Cells, int Planes, int Rows>
HC_INLINE void push(Cells (&older)[Planes][Rows], const Cells (&youngest)[Rows]) {
  HC_UNROLL
  for (int row = 0; row < Rows; ++row) {
    HC_UNROLL
    for (int plane = Planes - 1; plane > 0; --plane) older[plane][row] = older[plane - 1][row];
    older[0][row] = youngest[row];
  }
}

/// `Plan` is generated: the tile's shape, its zones and inputs, the `Registers` that a thread keeps from turn
/// to turn, and `advance`, which does one turn with the public calls here.
template <class Plan>
class StagedTile {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  using Tile = RingTile<Plan>;
  static constexpr int cells = Plan::cells;
  static constexpr int rows = Plan::rows;
  using Cells = Pack<Real, cells>;

 public:
  HC_INLINE StagedTile(const Geometry& geometry, const ArraysOf<Plan>& arrays, Span planes)
      : tile_(Tile::of_block(geometry, arrays, planes)),
        ghosts_(tile_.widest(), grid_within(tile_.widest())),
        z_(planes.begin + Plan::first_turn) {}

  HC_INLINE void run() {
    typename Plan::Registers registers{};
    if constexpr (Plan::reads_memory) {
      deal_patches();
      Plan::advance(*this, registers);
    } else {
      stream(registers);
    }
  }

  static HC_INLINE void barrier() { __syncthreads(); }

  template <int Deal, class InZone>
  [[nodiscard]] HC_INLINE bool is_in() const {
    return (patches_[Deal].zones & InZone::bit) != 0;
  }

  template <int Deal, class Made>
  [[nodiscard]] HC_INLINE bool makes() const {
    return (patches_[Deal].zones & (tile_.template is_due<Made>(z_) ? Made::bit : 0)) != 0;
  }

  /// The cells `X` patches and `Y` rows from a patch's first, in the plane that came `Age` turns ago.
  template <int Deal, class InRing, int Age, int X, int Y>
  [[nodiscard]] HC_INLINE Cells& shared() const {
    Real* own =
        Tile::template in_ring<InRing, Age>(turn_, tile_.place_of(patches_[Deal].x, patches_[Deal].y));
    return *reinterpret_cast<Cells*>(own + (X * cells + Y * Plan::pitch));
  }

  template <int Deal, class Made>
  [[nodiscard]] HC_INLINE Site<int> site(int x, int y, int step) const {
    return {patches_[Deal].x + x, patches_[Deal].y + y, z_ - Made::lag, tile_.geometry.step() + step,
            tile_.geometry.scalars};
  }

  /// Whether this turn's plane of the tile has any cell beyond a face, or within a margin of it. An axis with
  /// a negative margin does not count.
  template <class Made, int X = 0, int Y = 0, int Z = 0>
  [[nodiscard]] HC_INLINE bool meets_faces() const {
    const Rectangle all = tile_.widest();
    return (X >= 0 && !Space::X::holds(all.x.begin, all.x.end, X)) ||
           (Y >= 0 && !Space::Y::holds(all.y.begin, all.y.end, Y)) ||
           (Z >= 0 && !Space::Z::holds(z_ - Made::lag, z_ - Made::lag + 1, Z));
  }

  /// Gives the cells of a patch that lie beyond a face their rules' values, which must not need the image.
  /// With `Sides` at -1, only a plane beyond a face along z gets any.
  template <int Deal, class Made, class Rules, int Sides>
  HC_INLINE void set_ghosts(Cells (&patch)[rows], double time) const {
    if (!meets_faces<Made, Sides, Sides>()) return;
    HC_UNROLL
    for (int k = 0; k < rows * cells; ++k) {
      set_ghost<Space, Rules>({patches_[Deal].x + k % cells, patches_[Deal].y + k / cells, z_ - Made::lag},
                              patch[k / cells][k % cells], tile_.geometry, time);
    }
  }

  [[nodiscard]] HC_INLINE bool has_side_ghosts() const { return meets_faces<typename Plan::T0, 0, 0, -1>(); }

  /// Makes the ghosts beyond the faces along x and y from their images in the newest planes of rings. It goes
  /// between two barriers.
  template <class... Values>
  HC_INLINE void mirror_ghosts(Values... values) const {
    ghosts_.each(tile_.widest(), grid_within(tile_.widest()),
                 [&](int x, int y) { (mirror_ghost(values, x, y), ...); });
  }

  /// There is a patch for each of the arrays.
  template <int Deal, class Made, int... Array, class... Patches>
  HC_INLINE void store(const Patches&... patch) const {
    const auto [x, y, zones] = patches_[Deal];
    const int z = z_ - Made::lag;
    if (!Plan::is_flat && Made::below + Made::above > 0 && !tile_.planes.has(z)) return;
    const auto at = [&, first = tile_.offset_of(x, y)](int row) {
      return first + row * narrow(tile_.geometry.row_pitch);
    };
    if ((zones & all_own) != 0) {
      HC_UNROLL
      for (int row = 0; row < rows; ++row)
        ((*reinterpret_cast<Cells*>(tile_.template in_array<Array>(z, at(row))) = patch[row]), ...);
    } else if (cells * rows > 1 && (zones & Plan::Z0::bit) != 0) {
      HC_UNROLL
      for (int k = 0; k < rows * cells; ++k) {
        if (tile_.own.x.has(x + k % cells) && tile_.own.y.has(y + k / cells))
          ((tile_.template in_array<Array>(z, at(k / cells))[k % cells] = patch[k / cells][k % cells]), ...);
      }
    }
  }

  template <int Deal, class Made, class Region>
  [[nodiscard]] HC_INLINE PatchInRegion<Plan, Region> in_region() const {
    return {tile_, {patches_[Deal].x, patches_[Deal].y, z_ - Made::lag}};
  }

  template <int Deal>
  [[nodiscard]] HC_INLINE DirectReads<Plan> memory() const {
    return {tile_, patches_[Deal].x, patches_[Deal].y};
  }

  template <int Deal, class Made>
  [[nodiscard]] HC_INLINE PatchInList<Plan> in_list(int number) const {
    return {tile_.arrays.lists[number], {patches_[Deal].x, patches_[Deal].y, z_ - Made::lag}, tile_.own};
  }

 private:
  /// Beside the zones' bits: the tile stores every cell of the patch.
  static constexpr unsigned all_own = 1U << 31U;

  struct Patch {
    int x;
    int y;
    unsigned zones;
  };

  static HC_INLINE Rectangle grid_within(Rectangle all) {
    // As one braced list of two conditionals, this crashes NVRTC 13.0.
    if (Space::X::has_faces) all.x = {0, narrow(Space::X::size)};
    if (Space::Y::has_faces) all.y = {0, narrow(Space::Y::size)};
    return all;
  }

  template <class InRing, class Rules, class Reach>
  HC_INLINE void mirror_ghost(Mirrored<InRing, Rules, Reach> made, int x, int y) const {
    const int z = z_ - InRing::lag;
    const Rectangle all = InRing::around(tile_.own);
    if (!tile_.template is_due<InRing>(z_) || is_beyond<typename Space::Z>(z) || !all.has(x, y) ||
        !Reach::around(grid_within(all)).has(x, y))
      return;
    const Cell image = image_of<Space, Rules>({x, y, z});
    Real value =
        *Tile::template in_ring<InRing>(turn_, tile_.place_of(clamped(image.x, all.x.begin, all.x.end - 1),
                                                              clamped(image.y, all.y.begin, all.y.end - 1)));
    if constexpr (!Rules::only_copy)
      value = from_image_once<Space, Rules>({x, y, z}, value, tile_.geometry.step() + made.time,
                                            tile_.geometry.scalars);
    *Tile::template in_ring<InRing>(turn_, tile_.place_of(x, y)) = value;
  }

  HC_INLINE void stream(typename Plan::Registers& registers) {
    const RingLoader<Plan> loader(tile_);
    await_last_kernel();
    HC_ROLLED
    for (int ahead = 0; ahead < Plan::prefetch; ++ahead) loader.fetch(z_ + ahead, ahead);
    deal_patches();
    do {
      HC_UNROLL
      for (int k = 0; k < Plan::unroll; ++k, ++z_, ++turn_) {
        loader.complete(z_, turn_);
        __syncthreads();
        if (!Plan::is_flat) loader.fetch(z_ + Plan::prefetch, turn_ + Plan::prefetch);
        Plan::advance(*this, registers);
      }
    } while (!Plan::is_flat && z_ < tile_.planes.end + Plan::last_turn);
    await_copies<0>();
  }

  HC_INLINE void deal_patches() {
    constexpr int columns = Plan::width / cells;
    constexpr int own_patches = columns * (Plan::height / rows);
    HC_UNROLL
    for (int deal = 0; deal < Plan::deals; ++deal) {
      const int number = deal * Plan::threads + static_cast<int>(threadIdx.x);
      PatchPlace place{static_cast<short>(number % columns), static_cast<short>(number / columns)};
      if (number >= own_patches && number < Plan::patches) place = Plan::outer_patch(number - own_patches);
      const int x = tile_.left + place.x * cells;
      const int y = tile_.top + place.y * rows;
      const auto [own_x, own_y] = tile_.own;
      const bool is_all_own =
          x >= own_x.begin && x + cells <= own_x.end && y >= own_y.begin && y + rows <= own_y.end;
      patches_[deal] = {
          x, y, number < Plan::patches ? tile_.zones_of(x, y, cells, rows) | (is_all_own ? all_own : 0) : 0};
    }
  }

  Tile tile_;
  Fringe<Plan::threads> ghosts_;
  /// The plane that comes in on this turn.
  int z_;
  unsigned turn_ = 0;
  Patch patches_[Plan::deals] = {};
};

template <class Plan>
struct StagedChunk {
  const Geometry& geometry;
  const ArraysOf<Plan>& arrays;

  HC_INLINE void run() const {
    const Span planes = planes_of_block(geometry);
    if (Plan::is_flat ? is_in_portion(geometry) : planes.begin < planes.end) {
      StagedTile<Plan>(geometry, arrays, Plan::is_flat ? Span{0, 1} : planes).run();
    } else {
      await_last_kernel();
    }
  }
};

}  // namespace halocline::cuda

#endif
