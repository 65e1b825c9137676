// The time-blocked skeleton, for 2-D and 3-D. A block streams a tile along z through every stage of a pass,
// so each array crosses the memory bus once however many steps the pass takes.
//
// A thread holds a patch of `cells` x `rows` of each live plane in registers. Neighbours along x come from
// other lanes by shuffle; along y, each warp's outer rows are a halo in shared memory. Tiles overlap by the
// pass's reach. Cells near a tile's border or beyond the grid hold rubbish, which nothing that is stored
// depends on: near a face the generated code chooses the boundary rule in place of the read.
#ifndef HALOCLINE_KERNELS_CUDA_BLOCKED_CUH
#define HALOCLINE_KERNELS_CUDA_BLOCKED_CUH

#include "kernels/cuda/common.cuh"

namespace halocline::cuda {

/// Where a value lives. Its plane of age a is plane `First + a` of the registers, and lies at z - Lag - a.
/// At age `SharedAge`, the `Reach` rows at either end of the patch go into a ring of `Slots` in shared
/// memory.
template <int First, int Lag, int Reach = 0, int SharedAge = 0, int Slots = 1, int SharedAt = 0>
struct Held {
  static constexpr int first = First;
  static constexpr int lag = Lag;
  static constexpr int reach = Reach;
  static constexpr int shared_age = SharedAge;
  static constexpr int slots = Slots;
  static constexpr int shared_at = SharedAt;
};

/// The faces that a turn may meet. Each kind of turn is its own code, so most have no test for any.
enum class Faces : unsigned char { None, Sides, All };

/// A cell of a patch, whose indices along x and y are known modulo a period. That decides most tests for
/// being near a face when the kernel is compiled.
template <Faces Near, int PhaseX, int PeriodX, int PhaseY, int PeriodY>
struct PatchSite : Site<int> {
  template <int Axis, Index Lo, Index Hi>
  [[nodiscard]] HC_INLINE bool within() const {
    constexpr int period = Axis == 0 ? PeriodX : PeriodY;
    constexpr Index first_possible = Lo + (((Axis == 0 ? PhaseX : PhaseY) - Lo) % period + period) % period;
    constexpr bool possible = Axis == 2 ? Near == Faces::All : first_possible <= Hi;
    return possible && Site<int>::within<Axis, Lo, Hi>();
  }
};

/// `Plan` is generated: the tile's shape, and `advance`, which does one turn with the public calls here.
template <class Plan>
class BlockedTile {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  static constexpr int cells = Plan::cells;
  static constexpr int rows = Plan::rows;
  static constexpr int width = warp_size * cells;
  static constexpr int height = Plan::warps * rows;

  struct alignas(lesser<int>(16, cells * sizeof(Real))) Pack {
    Real cell[cells];
  };

 public:
  HC_INLINE BlockedTile(const Geometry& geometry, const Arrays<Plan::arrays>& arrays)
      : geometry_(geometry), arrays_(arrays) {}

  HC_INLINE void run() {
    const bool plain = place();
    const int end = z_end_ + Plan::longest_lag;
    // No stage meets a face along z in a group of turns that starts from `clear_begin` up to `clear_end`.
    constexpr int clear_begin = Plan::longest_lag + Plan::margin_z;
    constexpr int last_clear = static_cast<int>(Space::Z::size) - Plan::margin_z - Plan::unroll;
    const int clear_end = Space::Z::has_faces ? lesser(end, last_clear + 1) : end;
    while (z_ < end) {
      if constexpr (Space::Z::has_faces) {
        while (z_ < end && (z_ < clear_begin || z_ >= clear_end)) turns<Faces::All, 1>();
      }
      if (plain) {
        while (z_ < clear_end) turns<Faces::None, Plan::unroll>();
      } else {
        while (z_ < clear_end) turns<Faces::Sides, Plan::unroll>();
      }
    }
  }

  /// An array without a `Halo` is needed only in the tile's own rows and planes.
  template <class Value, int Array, bool Halo>
  HC_INLINE void load() {
    // Clamped addresses need no guard, and what they fetch in place of the missing cells is never used.
    const Real* plane = plane_of<Array>(
        clamped(z_ - Value::lag, Halo ? load_begin_ : z_begin_, (Halo ? load_end_ : z_end_) - 1));
    HC_UNROLL
    for (int row = 0; row < rows; ++row) {
      planes_[Value::first][row] =
          *reinterpret_cast<const Pack*>(plane + (Halo ? offsets_ : own_offsets_)[row]);
    }
  }

  template <class Value>
  HC_INLINE void share() {
    HC_UNROLL
    for (int row = 0; row < rows; ++row) {
      if (row < Value::reach || row >= rows - Value::reach) {
        shared<Value>(0, warp(), row, lane()) = planes_[Value::first + Value::shared_age][row];
      }
    }
  }

  static HC_INLINE void barrier() { __syncthreads(); }

  /// For a stage that lags by `Lag`; X and Y count from the patch's first cell.
  template <class Value, int Lag, int X, int Y, int Z>
  [[nodiscard]] HC_INLINE Real read() const {
    constexpr int age = Lag - Z - Value::lag;
    constexpr int lanes = (X < 0 ? X - cells + 1 : X) / cells;
    constexpr int warps = (Y < 0 ? Y - rows + 1 : Y) / rows;
    constexpr int column = X - lanes * cells;
    if constexpr (warps != 0) {
      const Pack& pack = shared<Value>(age - Value::shared_age, clamped(warp() + warps, 0, Plan::warps - 1),
                                       Y - warps * rows, (lane() + lanes) & (warp_size - 1));
      if constexpr (lanes != 0) return pack.cell[column];
      const Pack whole = pack;  // one vector load serves the whole row
      return whole.cell[column];
    } else {
      const Real own = planes_[Value::first + age][Y].cell[column];
      if constexpr (lanes < 0) return __shfl_up_sync(whole_warp, own, -lanes);
      if constexpr (lanes > 0) return __shfl_down_sync(whole_warp, own, lanes);
      return own;
    }
  }

  template <class Value>
  [[nodiscard]] HC_INLINE Real& result(int x, int y) {
    return planes_[Value::first][y].cell[x];
  }

  template <Faces Near, int X, int Y>
  [[nodiscard]] HC_INLINE PatchSite<Near, X, cells, Y - Plan::halo_y, Plan::period_y> site(int lag,
                                                                                           int step) const {
    return {{x_ + X, y_ + Y, z_ - lag, geometry_.step + step, geometry_.scalars}};
  }

  template <class Value, int Array, Faces Near>
  HC_INLINE void store() const {
    const int z = z_ - Value::lag;
    const bool own_plane = z >= z_begin_ && z < z_end_;
    Real* plane = plane_of<Array>(z);
    HC_UNROLL
    for (int row = 0; row < rows; ++row) {
      const Pack& pack = planes_[Value::first][row];
      const bool own_row = own_plane && (own_rows_ >> row & 1U) != 0;
      if (own_row && (Near == Faces::None || own_cells_ == all_cells)) {
        *reinterpret_cast<Pack*>(plane + offsets_[row]) = pack;
      }
      if (Near != Faces::None && own_row && own_cells_ != all_cells) {
        HC_UNROLL
        for (int cell = 0; cell < cells; ++cell) {
          if ((own_cells_ >> cell & 1U) != 0) (plane + offsets_[row])[cell] = pack.cell[cell];
        }
      }
    }
  }

 private:
  static constexpr unsigned all_cells = (1U << cells) - 1;

  [[nodiscard]] static HC_INLINE int lane() { return static_cast<int>(threadIdx.x % warp_size); }
  [[nodiscard]] static HC_INLINE int warp() {
    return Plan::warps == 1 ? 0 : static_cast<int>(threadIdx.x / warp_size);
  }

  /// Finds this thread's cells. Returns whether the tile is clear of the faces along x and y, and stores
  /// only whole packs.
  HC_INLINE bool place() {
    constexpr int own_width = width - 2 * Plan::halo_x;
    constexpr int own_height = height - 2 * Plan::halo_y;
    const Geometry& g = geometry_;
    const auto narrow = [](Index value) { return static_cast<int>(value); };
    const int block = static_cast<int>(blockIdx.x);
    const int left = narrow(g.first.x) + block % narrow(g.tiles.x) * own_width;
    const int top = narrow(g.first.y) + block / narrow(g.tiles.x) % narrow(g.tiles.y) * own_height;
    const int own_left = greater(left, narrow(g.lo.x));
    const int own_right = lesser(left + own_width, narrow(g.hi.x));
    const int own_top = greater(top, narrow(g.lo.y));
    const int own_bottom = lesser(top + own_height, narrow(g.hi.y));
    x_ = left - Plan::halo_x + lane() * cells;
    y_ = top - Plan::halo_y + warp() * rows;
    z_begin_ = narrow(g.lo.z) + block / narrow(g.tiles.x * g.tiles.y) * narrow(g.chunk);
    z_end_ = lesser(z_begin_ + narrow(g.chunk), narrow(g.hi.z));
    z_ = z_begin_ - Plan::halo_z;
    load_begin_ = greater(z_, narrow(g.stored_lo.z));
    load_end_ = lesser(z_end_ + Plan::halo_z, narrow(g.stored_hi.z));

    HC_UNROLL
    for (int cell = 0; cell < cells; ++cell) {
      own_cells_ |= x_ + cell >= own_left && x_ + cell < own_right ? 1U << cell : 0;
    }
    const int column = clamped(x_ - narrow(g.stored_lo.x), 0, narrow(g.row_pitch) - cells);
    HC_UNROLL
    for (int row = 0; row < rows; ++row) {
      own_rows_ |= own_cells_ != 0 && y_ + row >= own_top && y_ + row < own_bottom ? 1U << row : 0;
      const int line =
          clamped(y_ + row, narrow(g.stored_lo.y), narrow(g.stored_hi.y) - 1) - narrow(g.stored_lo.y);
      offsets_[row] = static_cast<unsigned>(line * narrow(g.row_pitch) + column);
      const int own_line = clamped(y_ + row, own_top, own_bottom - 1) - narrow(g.stored_lo.y);
      own_offsets_[row] =
          Plan::halo_y == 0 ? offsets_[row] : static_cast<unsigned>(own_line * narrow(g.row_pitch) + column);
    }
    // Cells that matter read only cells of the tile, so a margin of one, for pinned layers, is enough.
    return own_left == left && (own_right - left) % cells == 0 &&
           Space::X::holds(left - Plan::halo_x, left - Plan::halo_x + width, 1) &&
           Space::Y::holds(top - Plan::halo_y, top - Plan::halo_y + height, 1);
  }

  /// Several turns, unrolled so that ageing the planes only renames registers.
  template <Faces Near, int Count>
  HC_INLINE void turns() {
    HC_UNROLL
    for (int turn = 0; turn < Count; ++turn) {
      HC_UNROLL
      for (int plane = Plan::planes - 1; plane > 0; --plane) {
        HC_UNROLL
        for (int row = 0; row < rows; ++row) planes_[plane][row] = planes_[plane - 1][row];
      }
      Plan::template advance<Near>(*this);
      ++z_;
      ++turn_;
    }
  }

  template <int Array>
  [[nodiscard]] HC_INLINE Real* plane_of(int z) const {
    return static_cast<Real*>(arrays_.at[Array]) +
           static_cast<Index>(z - static_cast<int>(geometry_.stored_lo.z)) *
               static_cast<int>(geometry_.plane_pitch);
  }

  /// A row of a thread's patch, as it was shared some turns ago.
  template <class Value>
  [[nodiscard]] HC_INLINE Pack& shared(int turns_ago, int of_warp, int row, int of_lane) const {
    constexpr int shared_rows = lesser(rows, 2 * Value::reach);
    const int slot = static_cast<int>((turn_ + (Value::slots - turns_ago)) % Value::slots);
    const int place = row < Value::reach ? row : row - (rows - shared_rows);
    constexpr int row_bytes = static_cast<int>(sizeof(Pack)) * warp_size * Plan::warps;
    const int thread_bytes = (of_warp * warp_size + of_lane) * static_cast<int>(sizeof(Pack));
    const int varying = thread_bytes + slot * shared_rows * row_bytes;
    return *reinterpret_cast<Pack*>(shared_memory + varying + (Value::shared_at + place * row_bytes));
  }

  const Geometry& geometry_;
  const Arrays<Plan::arrays>& arrays_;
  Pack planes_[Plan::planes][rows] = {};
  /// Of each row's first cell within a plane of the arrays.
  unsigned offsets_[rows] = {};
  /// The same, with the nearest own row in place of one in the halo.
  unsigned own_offsets_[rows] = {};
  /// Bit masks of the cells and rows that this thread stores.
  unsigned own_cells_ = 0;
  unsigned own_rows_ = 0;
  int x_ = 0;
  int y_ = 0;
  int z_ = 0;
  int z_begin_ = 0;
  int z_end_ = 0;
  int load_begin_ = 0;
  int load_end_ = 0;
  unsigned turn_ = 0;
};

}  // namespace halocline::cuda

#endif
