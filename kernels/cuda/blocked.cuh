// The time-blocked skeleton, for 2-D and 3-D. A block streams a tile along z through every stage of a pass,
// so each array crosses the memory bus once however many steps the pass takes.
//
// A thread holds a patch of `cells` x `rows` of each live plane in registers. Neighbours along x come from
// other lanes by shuffle; along y, each warp's outer rows are a halo in shared memory. Planes that are still
// to come wait in a queue there too. Tiles overlap by the pass's reach. Cells near a tile's border or beyond
// the grid hold rubbish, which nothing that is stored depends on: near a face the generated code chooses the
// boundary rule in place of the read.
//
// In 2-D a tile is one warp's row. To go deeper than one warp has registers for, the warps of a block form a
// relay: each takes the same number of steps, and puts its results into the next one's queue.
#ifndef HALOCLINE_KERNELS_CUDA_BLOCKED_CUH
#define HALOCLINE_KERNELS_CUDA_BLOCKED_CUH

#include "kernels/cuda/warp_row.cuh"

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

/// A value that comes from an array. Without a `Halo` it is needed only in the tile's own rows and planes.
/// If it is `Relayed`, only the first warp of a relay fetches it.
template <class Value, int Array, bool Halo, bool Relayed>
struct Fetched : Value {
  static constexpr int array = Array;
  static constexpr bool has_halo = Halo;
  static constexpr bool is_relayed = Relayed;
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

class Planes {
 public:
  HC_INLINE Planes(int begin, int end) : begin_(begin), count_(static_cast<unsigned>(end - begin)) {}
  [[nodiscard]] HC_INLINE bool has(int z) const { return static_cast<unsigned>(z - begin_) < count_; }

 private:
  int begin_;
  unsigned count_;
};

/// `Plan` is generated: the tile's shape, `each_input`, and `advance`, which does one turn with the public
/// calls here.
template <class Plan>
class BlockedTile {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  static constexpr int cells = Plan::cells;
  static constexpr int rows = Plan::rows;
  static constexpr int width = warp_size * cells;
  static constexpr int height = Plan::warps * rows;
  using Row = WarpRow<Real, cells>;
  using Pack = typename Row::Pack;
  using Piece = typename Row::Piece;

 public:
  HC_INLINE BlockedTile(const Geometry& geometry, const Arrays<Plan::arrays>& arrays)
      : geometry_(geometry), arrays_(arrays) {}

  /// Stores the planes from `z_begin` up to `z_end`.
  HC_INLINE void stream(int z_begin, int z_end) {
    const bool plain = place(z_begin, z_end);
    for (int ahead = 0; ahead < Plan::prefetch; ++ahead) fetch(ahead);
    const int end = z_end + Plan::longest_lag;
    // No stage meets a face along z in a group of turns that starts from `clear_begin` up to `clear_end`.
    constexpr int clear_begin = Plan::longest_lag + Plan::margin_z;
    constexpr int last_clear = static_cast<int>(Space::Z::size) - Plan::margin_z - Plan::unroll;
    const int clear_end = Space::Z::has_faces ? lesser(end, last_clear + 1) : end;
    while (z_ < end) {
      if constexpr (Plan::is_for_ends) {
        turns<Faces::All, 1>();
      } else {
        if constexpr (Space::Z::has_faces) {
          while (z_ < end && (z_ < clear_begin || z_ >= clear_end)) turns<Faces::All, 1>();
        }
        plain ? turns_until<Faces::None>(clear_end) : turns_until<Faces::Sides>(clear_end);
      }
    }
    await_copies<0>();
  }

  template <class Value>
  HC_INLINE void share() {
    HC_UNROLL
    for (int row = 0; row < rows; ++row) {
      if (row < Value::reach || row >= rows - Value::reach) {
        shared<Value>(0, warp(), row).set_pack(planes_[Value::first + Value::shared_age][row]);
      }
    }
  }

  static HC_INLINE void barrier() { __syncthreads(); }

  /// For a stage that lags by `Lag`; X and Y count from the patch's first cell.
  template <class Value, int Lag, int X, int Y, int Z>
  [[nodiscard]] HC_INLINE Real read() const {
    constexpr int lanes = (X < 0 ? X - cells + 1 : X) / cells;
    const Real value = pack_in_row<Value, Lag - Z - Value::lag, Y>()[X - lanes * cells];
    if constexpr (lanes < 0) return __shfl_up_sync(whole_warp, value, -lanes);
    if constexpr (lanes > 0) return __shfl_down_sync(whole_warp, value, lanes);
    return value;
  }

  template <class Value>
  [[nodiscard]] HC_INLINE Real& result(int x, int y) {
    return planes_[Value::first][y][x];
  }

  template <Faces Near, int X, int Y>
  [[nodiscard]] HC_INLINE PatchSite<Near, X - Plan::halo_x, Plan::period_x, Y - Plan::halo_y, Plan::period_y>
  site(int lag, int step) const {
    return {
        {x_ + X, y_ + Y, own_z() - lag, geometry_.step + (leg() * Plan::steps + step), geometry_.scalars}};
  }

  /// In a relay, the next warp takes it as input number `Input`, `Delay` turns from now.
  template <class Value, int Array, Faces Near, int Input = 0, int Delay = 1>
  HC_INLINE void store() const {
    constexpr bool is_staged = Row::pieces > 1 || Plan::legs > 1;
    const int slot = slot_ + Delay * slot_rows;
    const int first_row = Plan::legs == 1 ? (Array - Plan::inputs) * rows
                                          : (slot < queue_rows ? slot : slot - queue_rows) + Input;
    Row* staged = warp_rows() + queue_rows + first_row;
    if constexpr (is_staged) {
      HC_UNROLL
      for (int row = 0; row < rows; ++row) staged[row].set_pack(planes_[Value::first][row]);
      if (leg() < Plan::legs - 1) return;
      __syncwarp();
    }
    const int z = own_z() - Value::lag;
    Real* plane = plane_of<Array>(z);
    HC_UNROLL
    for (int piece = 0; piece < rows * Row::pieces; ++piece) {
      const int row = piece / Row::pieces;
      const int k = piece % Row::pieces;
      store_piece<Near>(plane, own_.has(z), row, k,
                        is_staged ? staged[row].moved(k) : planes_[Value::first][row].piece[0]);
    }
  }

 private:
  static constexpr unsigned whole_piece = (1U << Row::piece_cells) - 1;
  /// A warp has a queue of `prefetch` slots, and then the rows through which it stores; in a relay, those are
  /// the next queue.
  static constexpr int slot_rows = Plan::inputs * rows;
  static constexpr int queue_rows = Plan::prefetch * slot_rows;
  static constexpr int staged_rows = Row::pieces == 1 || Plan::legs > 1
                                         ? 0
                                         : (Plan::arrays - Plan::inputs) * rows;

  [[nodiscard]] static HC_INLINE int warp() {
    return Plan::warps == 1 ? 0 : static_cast<int>(threadIdx.x / warp_size);
  }
  [[nodiscard]] static HC_INLINE Row* warp_rows() {
    return reinterpret_cast<Row*>(shared_memory) + (warp() + leg()) * (queue_rows + staged_rows);
  }
  /// This warp's place in the relay.
  [[nodiscard]] static HC_INLINE int leg() {
    return Plan::legs == 1 ? 0 : static_cast<int>(threadIdx.x / warp_size);
  }
  [[nodiscard]] HC_INLINE int own_z() const { return z_ - leg() * Plan::leg_lag; }

  /// Finds this thread's cells. Returns whether the tile is clear of the faces along x and y, and stores
  /// only whole pieces.
  HC_INLINE bool place(int z_begin, int z_end) {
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
    own_ = Planes(z_begin, z_end);
    z_ = z_begin - Plan::halo_z;
    needed_ = Planes(greater(z_, narrow(g.stored_lo.z)), lesser(z_end + Plan::halo_z, narrow(g.stored_hi.z)));

    // Clamped addresses need no guard, and what they fetch in place of the missing cells is never used.
    HC_UNROLL
    for (int k = 0; k < Row::pieces; ++k) {
      const int x = left - Plan::halo_x + Row::column(k);
      HC_UNROLL
      for (int cell = 0; cell < Row::piece_cells; ++cell) {
        own_cells_[k] |= x + cell >= own_left && x + cell < own_right ? 1U << cell : 0;
      }
      const int column = clamped(x - narrow(g.stored_lo.x), 0, narrow(g.row_pitch) - Row::piece_cells);
      HC_UNROLL
      for (int row = 0; row < rows; ++row) {
        own_rows_[k] |= own_cells_[k] != 0 && y_ + row >= own_top && y_ + row < own_bottom ? 1U << row : 0;
        const int line =
            clamped(y_ + row, narrow(g.stored_lo.y), narrow(g.stored_hi.y) - 1) - narrow(g.stored_lo.y);
        offsets_[row][k] = line * narrow(g.row_pitch) + column;
      }
    }
    // Cells that matter read only cells of the tile, so a margin of one, for pinned layers, is enough.
    return own_left == left && (own_right - left) % Row::piece_cells == 0 &&
           Space::X::holds(left - Plan::halo_x, left - Plan::halo_x + width, 1) &&
           Space::Y::holds(top - Plan::halo_y, top - Plan::halo_y + height, 1);
  }

  template <Faces Near>
  HC_INLINE void turns_until(int end) {
    while (z_ < end) turns<Near, Plan::unroll>();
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
      load();
      if constexpr (Plan::legs == 1) fetch(Plan::prefetch);
      Plan::template advance<Near>(*this);
      if constexpr (Plan::legs > 1) {
        fetch(Plan::prefetch);  // last, or all legs would wait for the first one to start its arithmetic
        barrier();
      }
      ++z_;
      ++turn_;
    }
  }

  /// Takes this turn's planes out of the queue.
  HC_INLINE void load() {
    await_copies<Plan::prefetch - 1>();
    __syncwarp();
    Plan::each_input([&](auto input) {
      using In = decltype(input);
      HC_UNROLL
      for (int row = 0; row < rows; ++row)
        planes_[In::first][row] = warp_rows()[slot_ + In::array * rows + row].pack();
    });
    __syncwarp();
  }

  /// Starts to bring the planes of a later turn into the queue's free slot.
  HC_INLINE void fetch(int ahead) {
    Plan::each_input([&](auto input) {
      using In = decltype(input);
      if (In::is_relayed && leg() > 0) return;
      const int z = own_z() + ahead - In::lag;
      const bool is_needed = (In::has_halo ? needed_ : own_).has(z);
      Real* plane = plane_of<In::array>(z);
      HC_UNROLL
      for (int piece = 0; piece < rows * Row::pieces; ++piece) {
        const int row = piece / Row::pieces;
        const int k = piece % Row::pieces;
        start_copy(&warp_rows()[slot_ + In::array * rows + row].moved(k), piece_of(plane, row, k),
                   is_needed && (In::has_halo || owns(row, k)));
      }
    });
    end_copies();
    slot_ = slot_ + slot_rows == queue_rows ? 0 : slot_ + slot_rows;
  }

  [[nodiscard]] HC_INLINE bool owns(int row, int k) const { return (own_rows_[k] >> row & 1U) != 0; }

  template <Faces Near>
  HC_INLINE void store_piece(Real* plane, bool own_plane, int row, int k, Piece piece) const {
    const bool is_own = own_plane && owns(row, k);
    if (is_own && (Near == Faces::None || own_cells_[k] == whole_piece)) {
      *piece_of(plane, row, k) = piece;
    }
    if (Near != Faces::None && is_own && own_cells_[k] != whole_piece) {
      HC_UNROLL
      for (int cell = 0; cell < Row::piece_cells; ++cell) {
        if ((own_cells_[k] >> cell & 1U) != 0) piece_of(plane, row, k)->cell[cell] = piece.cell[cell];
      }
    }
  }

  template <int Array>
  [[nodiscard]] HC_INLINE Real* plane_of(int z) const {
    return advanced(static_cast<Real*>(arrays_.at[Array]), z - static_cast<int>(geometry_.stored_lo.z),
                    static_cast<int>(geometry_.plane_pitch * sizeof(Real)));
  }

  [[nodiscard]] HC_INLINE Piece* piece_of(Real* plane, int row, int k) const {
    return reinterpret_cast<Piece*>(advanced(plane, offsets_[row][k], sizeof(Real)));
  }

  /// This lane's cells in a row of its patch, or of another warp's.
  template <class Value, int Age, int Y>
  [[nodiscard]] HC_INLINE Pack pack_in_row() const {
    constexpr int warps = (Y < 0 ? Y - rows + 1 : Y) / rows;
    if constexpr (warps == 0) {
      return planes_[Value::first + Age][Y];
    } else {
      return shared<Value>(Age - Value::shared_age, clamped(warp() + warps, 0, Plan::warps - 1),
                           Y - warps * rows)
          .pack();
    }
  }

  /// A row of a warp's patches, as it was shared some turns ago.
  template <class Value>
  [[nodiscard]] HC_INLINE Row& shared(int turns_ago, int of_warp, int row) const {
    constexpr int shared_rows = lesser(rows, 2 * Value::reach);
    constexpr int row_bytes = static_cast<int>(sizeof(Row));
    const int slot = static_cast<int>((turn_ + (Value::slots - turns_ago)) % Value::slots);
    const int place = row < Value::reach ? row : row - (rows - shared_rows);
    const int varying = (of_warp + slot * shared_rows * Plan::warps) * row_bytes;
    return *reinterpret_cast<Row*>(shared_memory + varying +
                                   (Value::shared_at + place * Plan::warps * row_bytes));
  }

  const Geometry& geometry_;
  const Arrays<Plan::arrays>& arrays_;
  Pack planes_[Plan::planes][rows] = {};
  /// Within a plane of the arrays, of each piece that this thread moves.
  int offsets_[rows][Row::pieces] = {};
  /// Bit masks of the cells and rows of those that it stores.
  unsigned own_cells_[Row::pieces] = {};
  unsigned own_rows_[Row::pieces] = {};
  int x_ = 0;
  int y_ = 0;
  /// That of a relay's first warp.
  int z_ = 0;
  Planes own_{0, 0};
  Planes needed_{0, 0};
  /// The first row of the queue's oldest slot.
  int slot_ = 0;
  unsigned turn_ = 0;
};

/// A block's chunk of planes. A plan that carries partial results cannot meet a face along z, so it leaves
/// the planes near one to its `Ends`.
template <class Plan>
struct BlockedChunk {
  const Geometry& geometry;
  const Arrays<Plan::arrays>& arrays;

  HC_INLINE void run() const {
    const int number = static_cast<int>(blockIdx.x) / static_cast<int>(geometry.tiles.x * geometry.tiles.y);
    const int begin = static_cast<int>(geometry.lo.z) + number * static_cast<int>(geometry.chunk);
    const int end = lesser(begin + static_cast<int>(geometry.chunk), static_cast<int>(geometry.hi.z));
    if constexpr (Plan::has_ends) {
      constexpr int margin = Plan::halo_z + 1;
      const int clear_begin = clamped(margin, begin, end);
      const int clear_end = clamped(static_cast<int>(Plan::Space::Z::size) - margin, clear_begin, end);
      if (clear_begin < clear_end) BlockedTile<Plan>(geometry, arrays).stream(clear_begin, clear_end);
      HC_ROLLED
      for (int side = 0; side < 2; ++side) {
        const int from = side == 0 ? begin : clear_end;
        const int to = side == 0 ? clear_begin : end;
        __syncthreads();
        if (from < to) BlockedTile<typename Plan::Ends>(geometry, arrays).stream(from, to);
      }
    } else {
      BlockedTile<Plan>(geometry, arrays).stream(begin, end);
    }
  }
};

}  // namespace halocline::cuda

#endif
