// The skeleton that runs any one stage. A block covers a tile in x and y, with a few cells for each thread,
// and streams along z. Arrays that are read at several offsets pass through shared memory with their halo;
// boundary rules are applied as the halo is filled.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_GENERAL_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_GENERAL_CUH

#include "kernels/cuda/device/extend.cuh"
#include "kernels/cuda/device/reduce.cuh"

namespace halocline::cuda {

/// An array that the stage reads. `SharedAt` is its first byte in shared memory, or -1 if it is read
/// directly, as a mask or one with a region always is. `Storage` is for `array_at`.
template <int Array, class FieldRules, int ReachX, int ReachY, int ReachZ, int SharedAt,
          class Storage = KeptWhole>
struct Input {
  using Rules = FieldRules;
  static constexpr int array = Array;
  static constexpr int reach_x = ReachX;
  static constexpr int reach_y = ReachY;
  static constexpr int reach_z = ReachZ;
  static constexpr int shared_at = SharedAt;
  using Kept = Storage;
  /// One more plane than is read or on its way, so that one barrier a plane is enough.
  static constexpr int slots = 2 * ReachZ + planes_ahead + 2;
};

template <bool IsNarrow>
struct Integer {
  using Type = Index;
};

template <>
struct Integer<true> {
  using Type = int;
};

/// A range of indices, counted from a tile's corner.
struct Stretch {
  int lo;
  int hi;

  [[nodiscard]] HC_INLINE int length() const { return hi - lo; }
  [[nodiscard]] HC_INLINE bool has(int index) const {
    return static_cast<unsigned>(index - lo) < static_cast<unsigned>(length());
  }
};

/// `Plan` is generated: the tile's shape, the reach of the shared inputs (`halo`) and of the others
/// (`margin`), `fill` for the shared ones, `fetch` for those that are read only at the cell, and `cell`.
template <class Plan>
class GeneralBlock {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  /// A thread's cells are neighbours along y, where they share reads. Without that axis they are a block
  /// apart.
  static constexpr int cells = Plan::cells;
  static constexpr bool flat = Plan::height == 1;
  static constexpr int width = Plan::width;
  static constexpr int height = Plan::height;
  static constexpr int wide_cells = sizeof(WideWord) / sizeof(Real);
  /// Holds a distance within one plane of the tile and its halo. 32 bits save many instructions.
  using Near = typename Integer<flat || Space::X::size <= 1 << 19>::Type;

 public:
  HC_INLINE GeneralBlock(const Geometry& geometry, const ArraysOf<Plan>& arrays)
      : geometry_(geometry), arrays_(arrays) {}

  HC_INLINE void run() {
    Plan plan;
    if constexpr (Plan::accumulators > 0) {
      for (auto word = static_cast<int>(threadIdx.x); word < Plan::accumulators * accumulator::words;
           word += block_threads)
        words(0)[word] = 0;
    }
    const Triple& tiles = geometry_.tiles;
    for (Index item = blockIdx.x; item < tiles.x * tiles.y * tiles.z; item += gridDim.x)
      run_chunk(plan, item);
    if constexpr (Plan::accumulators > 0) {
      plan.finish(*this);
      __syncthreads();
      publish_accumulators(words(0), geometry_.accumulators, Plan::accumulators);
    }
  }

  /// Starts to bring in a plane that will be read `planes_ahead` turns from now. `time` is that of the
  /// array's values.
  template <class In>
  HC_INLINE void fill(double time) {
    constexpr int dz = In::reach_z + planes_ahead;
    if (plane_ + dz < -In::reach_z || plane_ + planes_ahead >= planes_) return;
    const Index z = corner_.z + plane_ + dz;
    const bool plane_inside = Space::Z::holds(z, z + 1, 0);
    if (plane_inside && plain_) {
      const auto all = [](int /*x*/, int /*y*/) { return true; };
      if constexpr (In::reach_x % wide_cells == 0 && In::shared_at % sizeof(WideWord) == 0) {
        if (is_aligned(array<In>())) return copy_plane<In, WideWord>(dz, all);
      }
      return copy_plane<In, Real>(dz, all);
    }
    const Stretch needed_x{-In::reach_x, size_x_ + In::reach_x};
    const Stretch needed_y{-In::reach_y, size_y_ + In::reach_y};
    const Stretch real_x{greater(needed_x.lo, grid_x_.lo), lesser(needed_x.hi, grid_x_.hi)};
    Stretch real_y{greater(needed_y.lo, grid_y_.lo), lesser(needed_y.hi, grid_y_.hi)};
    if (plane_inside) {
      copy_plane<In, Real>(dz, [&](int x, int y) { return real_x.has(x) && (flat || real_y.has(y)); });
    } else {
      real_y.hi = real_y.lo;
    }

    // The ghosts are numbered without gaps, so that few warps wait for them: whole rows, then the ends of the
    // others.
    const int in_rows = (needed_y.length() - real_y.length()) * needed_x.length();
    const int in_ends = needed_x.length() - real_x.length();
    HC_ROLLED
    for (auto ghost = static_cast<int>(threadIdx.x); ghost < in_rows + in_ends * real_y.length();
         ghost += block_threads) {
      const bool in_row = ghost < in_rows;
      const int number = in_row ? ghost : ghost - in_rows;
      const int per_row = in_row ? needed_x.length() : in_ends;
      int x = needed_x.lo + number % per_row;
      int y = (in_row ? needed_y.lo : real_y.lo) + number / per_row;
      if (in_row && y >= real_y.lo) y += real_y.length();
      if (!in_row && x >= real_x.lo) x += real_x.length();
      Real* to = shared_plane<In>(dz) + (y + In::reach_y) * (width + 2 * In::reach_x) + x + In::reach_x;
      if constexpr (In::Rules::only_copy) {
        start_copy(to, array<In>() +
                           original<Space, typename In::Rules>(geometry_, corner_.x + x, corner_.y + y, z));
      } else {
        *to = anywhere<In>(corner_.x + x, corner_.y + y, z, time);
      }
    }
  }

  /// For the thread's cell number `cell`.
  template <class In, bool NearFace>
  [[nodiscard]] HC_INLINE Real read(int cell, int dx, int dy, int dz, double time) const {
    if constexpr (In::shared_at >= 0) {
      return shared_plane<In>(
          dz)[(line(cell) + In::reach_y + dy) * (width + 2 * In::reach_x) + column(cell) + In::reach_x + dx];
    } else {
      if (NearFace && (dx != 0 || dy != 0 || dz != 0)) {
        return anywhere<In>(site(cell).x + dx, site(cell).y + dy, site(cell).z + dz, time);
      }
      if constexpr (!In::Kept::is_whole) {
        return value_at(geometry_, array_at<Real>(typename In::Kept{}, arrays_, In::array), site(cell).x + dx,
                        site(cell).y + dy, site(cell).z + dz);
      }
      return array<In>()[at(cell) + dx + dy * geometry_.row_pitch + dz * geometry_.plane_pitch];
    }
  }

  [[nodiscard]] HC_INLINE Site<Index> site(int cell) const {
    return {corner_.x + column(cell), corner_.y + line(cell), corner_.z + plane_, geometry_.step(),
            geometry_.scalars};
  }

  HC_INLINE void store(int cell, int array, Real value) const {
    static_cast<Real*>(arrays_.at[array])[at(cell)] = value;
  }

  template <class Region>
  HC_INLINE void store_in(int cell, int array, Real value) const {
    const Index place = Region::position(arrays_.parts, site(cell).x, site(cell).y, site(cell).z);
    if (place >= 0) static_cast<Real*>(arrays_.at[array])[place] = value;
  }

  /// For a plan that takes in the planes from `first_z` to `last_z` one at a time: stores the result that
  /// this plane completes.
  HC_INLINE void store_completed(int cell, int array, Real value) const {
    if (plane_ < Plan::last_z - Plan::first_z || cell >= own_cells_) return;
    static_cast<Real*>(arrays_.at[array])[at(cell) - Plan::last_z * geometry_.plane_pitch] = value;
  }

  [[nodiscard]] HC_INLINE bool plane_is_inside() const {
    return Space::Z::holds(corner_.z + plane_, corner_.z + plane_ + 1, 0);
  }

  /// The block's accumulator for a result; they come first in shared memory.
  [[nodiscard]] static HC_INLINE Index* words(int result) {
    return reinterpret_cast<Index*>(shared_memory) + Index{result} * accumulator::words;
  }

 private:
  [[nodiscard]] static HC_INLINE int column(int cell) {
    return flat ? static_cast<int>(threadIdx.x) + cell * block_threads
                : static_cast<int>(threadIdx.x % width);
  }
  [[nodiscard]] static HC_INLINE int line(int cell) {
    return flat ? 0 : static_cast<int>(threadIdx.x / width) * cells + cell;
  }
  [[nodiscard]] HC_INLINE Near row_pitch() const { return static_cast<Near>(geometry_.row_pitch); }
  [[nodiscard]] HC_INLINE Index at(int cell) const {
    const Index first = corner_at_ + (column(0) + line(0) * row_pitch());
    return first + cell * (flat ? Index{block_threads} : geometry_.row_pitch);
  }

  template <class In>
  [[nodiscard]] HC_INLINE const Real* array() const {
    return static_cast<const Real*>(arrays_.at[In::array]);
  }

  template <class In>
  [[nodiscard]] HC_INLINE Real anywhere(Index x, Index y, Index z, double time) const {
    return read_anywhere<Space, typename In::Rules>(
        geometry_, array_at<Real>(typename In::Kept{}, arrays_, In::array), x, y, z, geometry_.step() + time);
  }

  template <class In>
  [[nodiscard]] HC_INLINE Real* shared_plane(int dz) const {
    constexpr int all = (width + 2 * In::reach_x) * (height + 2 * In::reach_y);
    const unsigned slot = static_cast<unsigned>(plane_ + In::reach_z + dz) % In::slots;
    return reinterpret_cast<Real*>(shared_memory + In::shared_at) + slot * all;
  }

  /// Whether each row of the tile starts a wide word.
  [[nodiscard]] HC_INLINE bool is_aligned(const Real* values) const {
    return (reinterpret_cast<Bits>(values + corner_at_) | geometry_.row_pitch * sizeof(Real)) %
               sizeof(WideWord) ==
           0;
  }

  /// Starts to copy the words of a plane, halo included, for whose first cell `wanted(x, y)` holds.
  template <class In, class Word, class Wanted>
  HC_INLINE void copy_plane(int dz, const Wanted& wanted) const {
    constexpr int each = sizeof(Word) == sizeof(WideWord) ? wide_cells : 1;
    constexpr unsigned row = (width + 2 * In::reach_x) / each;
    constexpr unsigned all = row * (height + 2 * In::reach_y);
    Word* to = reinterpret_cast<Word*>(shared_plane<In>(dz)) + threadIdx.x;
    const Real* from =
        array<In>() + (corner_at_ + dz * geometry_.plane_pitch + (flat ? threadIdx.x * each : 0));
    HC_UNROLL
    for (unsigned first = 0; first < all; first += block_threads) {
      const unsigned word = first + threadIdx.x;
      const int x = static_cast<int>(flat ? word : word % row) * each - In::reach_x;
      const int y = flat ? 0 : static_cast<int>(word / row) - In::reach_y;
      const Near distance = flat ? static_cast<int>(first) * each - In::reach_x : x + y * row_pitch();
      if ((first + block_threads <= all || word < all) && wanted(x, y))
        start_copy(to + first, reinterpret_cast<const Word*>(from + distance));
    }
  }

  /// The part of an axis that is inside the grid, as far as any read of the tile goes.
  template <class Axis>
  static HC_INLINE Stretch inside(Index corner) {
    constexpr Index far = 1 << 20;
    if (!Axis::has_faces) return {-far, far};
    return {static_cast<int>(greater(-corner, -far)), static_cast<int>(lesser(Axis::size - corner, far))};
  }

  HC_INLINE void place(Index item) {
    const Geometry& g = geometry_;
    // 64-bit division is slow, so it is left out on axes that the grid lacks.
    const Index rest = Space::Y::size * Space::Z::size == 1 ? 0 : item / g.tiles.x;
    const Index chunk = Space::Y::size == 1 ? rest : rest / g.tiles.y;
    corner_ = {g.lo.x + (item - rest * g.tiles.x) * width, g.lo.y + (rest - chunk * g.tiles.y) * height,
               g.lo.z + chunk * g.chunk};
    size_x_ = static_cast<int>(lesser<Index>(width, g.hi.x - corner_.x));
    size_y_ = flat ? 1 : static_cast<int>(lesser<Index>(height, g.hi.y - corner_.y));
    planes_ = static_cast<int>(lesser(g.chunk, g.hi.z - corner_.z)) + Plan::last_z - Plan::first_z;
    corner_.z += Plan::first_z;
    grid_x_ = inside<typename Space::X>(corner_.x);
    grid_y_ = inside<typename Space::Y>(corner_.y);
    plain_ = size_x_ == width && size_y_ == height && grid_x_.lo <= -Plan::halo_x &&
             grid_x_.hi >= width + Plan::halo_x && grid_y_.lo <= -Plan::halo_y &&
             grid_y_.hi >= height + Plan::halo_y;
    plane_ = Plan::shares ? -2 * Plan::halo_z - planes_ahead : 0;
    corner_at_ = position(g, corner_.x, corner_.y, corner_.z + plane_);
  }

  /// Calls `action` for the thread's cells that are inside the box.
  template <class Action>
  HC_INLINE void each_cell(int count, const Action& action) const {
    HC_UNROLL
    for (int cell = 0; cell < cells; ++cell) {
      if (cell >= count) break;
      action(cell);
    }
  }

  HC_INLINE void run_chunk(Plan& plan, Index item) {
    __syncthreads();
    place(item);
    own_cells_ = flat ? (size_x_ - column(0) + block_threads - 1) / block_threads : size_y_ - line(0);
    if (column(0) >= size_x_) own_cells_ = 0;
    const int count = Plan::computes_all ? cells : own_cells_;
    const bool reads_past_side =
        grid_x_.lo > column(0) - Plan::margin_x || grid_x_.hi <= column(cells - 1) + Plan::margin_x ||
        grid_y_.lo > line(0) - Plan::margin_y || grid_y_.hi <= line(cells - 1) + Plan::margin_y;
    for (; plane_ < planes_; ++plane_, corner_at_ += geometry_.plane_pitch) {
      if (plane_ >= 0) each_cell(count, [&](int cell) { plan.fetch(*this, cell); });
      if constexpr (Plan::shares) {
        Plan::fill(*this);
        end_copies();
        if (plane_ < 0) continue;
        await_copies<planes_ahead>();
        __syncthreads();
      }
      if constexpr (Plan::margin_x + Plan::margin_y + Plan::margin_z > 0) {
        if (reads_past_side || !Space::Z::holds(site(0).z, site(0).z + 1, Plan::margin_z)) {
          each_cell(count, [&](int cell) { plan.template cell<true>(*this, cell); });
          continue;
        }
      }
      each_cell(count, [&](int cell) { plan.template cell<false>(*this, cell); });
    }
  }

  const Geometry& geometry_;
  const ArraysOf<Plan>& arrays_;
  Triple corner_{};
  /// The position of the tile's corner in this plane of the arrays.
  Index corner_at_ = 0;
  /// What the tile has of the box.
  int size_x_ = 0;
  int size_y_ = 0;
  /// The thread's cells that are in the box, if that is fewer than all.
  int own_cells_ = 0;
  /// Counted from the chunk's first.
  int plane_ = 0;
  int planes_ = 0;
  Stretch grid_x_{};
  Stretch grid_y_{};
  /// The tile is whole, and its halo is inside the grid along x and y.
  bool plain_ = false;
};

}  // namespace halocline::cuda

#endif
