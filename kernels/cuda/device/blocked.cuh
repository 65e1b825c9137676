// The time-blocked skeleton, for 2-D and 3-D. A block streams a tile along z through every stage of a pass,
// so each array crosses the memory bus once however many steps the pass takes. On each *turn* of its loop the
// block takes in one plane of each input, and every stage computes one plane. docs/architecture.md draws it.
//
// A thread holds a *patch* of `cells` x `rows` of each live plane in registers. A *band* is the patches side
// by side along x: a warp or half of one. Neighbours along x come by shuffle, and those in another band
// through shared memory. Tiles overlap by the pass's reach. Cells near a tile's border or beyond the grid
// hold rubbish, which nothing that is stored depends on: near a face the generated code chooses the boundary
// rule in place of the read. A tile may be a cluster of blocks, one after the other along y.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_BLOCKED_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_BLOCKED_CUH

#include "kernels/cuda/device/cluster.cuh"
#include "kernels/cuda/device/loaders.cuh"

namespace halocline::cuda {

/// Where a value lives. The plane that it got `a` turns ago, of age a, is `planes_[First + a]` and lies at
/// z - Lag - a. At age `SharedAge`, the `Reach` rows at either end of the patch are copied for the other
/// bands into a ring buffer of `Slots` planes, at byte `SharedAt` of shared memory.
template <int First, int Lag, int Reach, int SharedAge, int Slots, int SharedAt>
struct Held {
  static constexpr int first = First;
  static constexpr int lag = Lag;
  static constexpr int reach = Reach;
  static constexpr int shared_age = SharedAge;
  static constexpr int slots = Slots;
  static constexpr int shared_at = SharedAt;
};

/// Which faces of the grid a turn may meet; `Sides` are those along x and y. The loop is compiled once for
/// each, so the interior tests for none.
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

/// `Plan` is generated: the tile's shape, its loader, the lists of inputs and outputs, and `advance`, which
/// does one turn with the public calls here.
template <class Plan>
class BlockedTile {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  using Loader = typename Plan::Loader;
  static constexpr int cells = Plan::cells;
  static constexpr int rows = Plan::rows;
  using Cells = Pack<Real, cells>;
  /// The bands of other blocks that a ring has room for, at each end.
  static constexpr int guests = Plan::cluster > 1 ? 1 : 0;

 public:
  HC_INLINE BlockedTile(const Geometry& geometry, const ArraysOf<Plan>& arrays, Span planes)
      : memory_(TileMemory<Plan>::of_block(geometry, arrays, planes)),
        z_(planes.begin - Plan::below_z),
        loader_(memory_, z_),
        link_(Loader::band(), memory_.has_next_block()) {}

  HC_INLINE void run() {
    // Cells that matter read only cells of the tile, so a margin of one, for pinned layers, is enough.
    const bool plain = memory_.stores_whole_pieces() &&
                       Space::X::holds(memory_.left, memory_.left + Plan::lanes * cells, 1) &&
                       Space::Y::holds(memory_.top, memory_.top + Plan::bands * rows, 1);
    const int end = memory_.own_z.end + Plan::longest_lag;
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
    loader_.finish(z_, turn_);
  }

  template <class Value>
  HC_INLINE void share() {
    HC_UNROLL
    for (int row = 0; row < rows; ++row) {
      if (row < Value::reach || row >= rows - Value::reach) {
        shared<Value>(0, Loader::band(), row) = planes_[Value::first + Value::shared_age][row];
      }
    }
  }

  /// Shares with the next block of a cluster too. All values go at once, since each branch holds up the
  /// compiler.
  template <class... Values>
  HC_INLINE void post() const {
    if (link_.side() < 0) {
      (post_rows<Values, -1>(), ...);
    } else if (link_.side() > 0) {
      (post_rows<Values, 1>(), ...);
    }
  }

  static HC_INLINE void barrier() { __syncthreads(); }

  /// A cell of `Value`, for a stage that computes plane z - Lag. X and Y count from the patch's first cell,
  /// and Z from that plane.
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
  [[nodiscard]] HC_INLINE
      PatchSite<Near, X - Plan::below_x, Plan::period_x, Y - Plan::below_y, Plan::period_y>
      site(int lag, int step) const {
    return {{memory_.left + TileMemory<Plan>::lane() * cells + X, memory_.top + Loader::band() * rows + Y,
             z_ - Loader::segment() * Plan::segment_lag - lag,
             memory_.geometry.step() + (Loader::segment() * Plan::steps + step), memory_.geometry.scalars}};
  }

  template <class Out, Faces Near>
  HC_INLINE void store() const {
    loader_.template put<Out, Near == Faces::None>(z_, turn_, planes_[Out::first]);
  }

 private:
  template <class Value, int Side>
  HC_INLINE void post_rows() const {
    HC_UNROLL
    for (int k = 0; k < Value::reach; ++k) {
      const int row = Side < 0 ? k : rows - 1 - k;
      link_.template send<Side>(shared<Value>(0, Side < 0 ? Plan::bands : -1, row),
                                planes_[Value::first + Value::shared_age][row], turn_);
    }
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
      loader_.template begin_turn<Near == Faces::None>(
          z_, turn_,
          [&](auto input, int row, const Cells& pack) { planes_[decltype(input)::first][row] = pack; });
      Plan::template advance<Near>(*this);
      loader_.end_turn();
      link_.receive(turn_);
      ++z_;
      ++turn_;
    }
  }

  /// This lane's cells in a row of its patch, or of another band's.
  template <class Value, int Age, int Y>
  [[nodiscard]] HC_INLINE Cells pack_in_row() const {
    constexpr int bands = (Y < 0 ? Y - rows + 1 : Y) / rows;
    if constexpr (bands == 0) {
      return planes_[Value::first + Age][Y];
    } else {
      return shared<Value>(Age - Value::shared_age,
                           clamped(Loader::band() + bands, -guests, Plan::bands - 1 + guests),
                           Y - bands * rows);
    }
  }

  /// A row of a thread's patch, as it was shared some turns ago.
  template <class Value>
  [[nodiscard]] HC_INLINE Cells& shared(int turns_ago, int of_band, int row) const {
    constexpr int shared_rows = lesser(rows, 2 * Value::reach);
    constexpr int row_bytes = static_cast<int>(sizeof(Cells)) * Plan::lanes * (Plan::bands + 2 * guests);
    const int slot = static_cast<int>((turn_ + (Value::slots - turns_ago)) % Value::slots);
    const int place = row < Value::reach ? row : row - (rows - shared_rows);
    const int varying =
        ((of_band + guests) * Plan::lanes + TileMemory<Plan>::lane()) * static_cast<int>(sizeof(Cells)) +
        slot * shared_rows * row_bytes;
    return *reinterpret_cast<Cells*>(shared_memory + varying + (Value::shared_at + place * row_bytes));
  }

  TileMemory<Plan> memory_;
  /// The plane that comes in on this turn. In a warp pipeline, later warps are `segment_lag` planes behind
  /// each.
  int z_;
  Loader loader_;
  ClusterLink<Plan> link_;
  unsigned turn_ = 0;
  Cells planes_[Plan::planes][rows] = {};
};

/// What one block does: its tile, on its chunk of the planes. A plan that carries partial results cannot
/// apply a boundary rule along z, so it leaves the planes near those faces to a second plan, `Ends`.
template <class Plan>
struct BlockedChunk {
  const Geometry& geometry;
  const ArraysOf<Plan>& arrays;

  HC_INLINE void run() const {
    await_last_kernel();
    const auto [begin, end] = planes_of_block<Plan::cluster>(geometry);
    if (begin >= end) return;
    if constexpr (Plan::cluster > 1) {
      ClusterLink<Plan>::open_mailboxes();
      if (!TileMemory<Plan>::of_block(geometry, arrays, {begin, end}).is_needed()) return;
    }
    if constexpr (Plan::has_ends) {
      constexpr int margin = greater(Plan::below_z, Plan::above_z) + 1;
      const int clear_begin = clamped(margin, begin, end);
      const int clear_end = clamped(static_cast<int>(Plan::Space::Z::size) - margin, clear_begin, end);
      if (clear_begin < clear_end) BlockedTile<Plan>(geometry, arrays, {clear_begin, clear_end}).run();
      HC_ROLLED
      for (int side = 0; side < 2; ++side) {
        const int from = side == 0 ? begin : clear_end;
        const int to = side == 0 ? clear_begin : end;
        __syncthreads();
        if (from < to) BlockedTile<typename Plan::Ends>(geometry, arrays, {from, to}).run();
      }
    } else {
      BlockedTile<Plan>(geometry, arrays, {begin, end}).run();
    }
  }
};

}  // namespace halocline::cuda

#endif
