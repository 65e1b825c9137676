// The staged skeleton's tile: its place in the grid, its rings of planes in shared memory, and the loader
// that fills them.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_RINGS_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_RINGS_CUH

#include "kernels/cuda/device/ghosts.cuh"

namespace halocline::cuda {

/// The cells that are needed around a tile's own, in x and y. Each zone of a plan has its own bit.
template <int Bit, int Left, int Right, int Up, int Down>
struct Zone {
  static constexpr unsigned bit = 1U << Bit;

  static HC_INLINE Rectangle around(Rectangle own) {
    return {{own.x.begin - Left, own.x.end + Right}, {own.y.begin - Up, own.y.end + Down}};
  }
};

/// On turn z, plane z - Lag is made, if it is at most `Below` before the chunk or `Above` after it.
template <class InZone, int Lag, int Below, int Above>
struct Work : InZone {
  static constexpr int lag = Lag;
  static constexpr int below = Below;
  static constexpr int above = Above;
};

/// A value's newest `Slots` planes, from byte `At` of shared memory. Each has the tile's rows from `Top` on.
template <class Made, int At, int Slots, int Top, int Rows>
struct Ring : Made {
  static constexpr int at = At;
  static constexpr int slots = Slots;
  static constexpr int top = Top;
  static constexpr int rows = Rows;
};

/// An input. The loader fills its ring, unless the plan reads inputs straight from memory. Only one that is
/// read beyond the faces has `Ghosts`.
template <class InRing, class Storage, int Array, class FieldRules, bool Ghosts>
struct Loaded : InRing, Storage {
  using Rules = FieldRules;
  static constexpr int array = Array;
  static constexpr bool copies_images = Ghosts && !Rules::is_one_number;
  static constexpr bool has_rules = Ghosts && !Rules::only_copy;
};

/// `start_copy` of 16 bytes if `wanted` is not 0. With the test in the instruction, the compiler shares the
/// work on addresses among all copies.
template <class Real>
HC_INLINE void start_wide_copy(Real* shared, const Real* global, unsigned wanted) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global.L2::128B [%0], [%1], 16; }" ::"r"(
          static_cast<unsigned>(__cvta_generic_to_shared(shared))),
      "l"(global), "r"(wanted)
      : "memory");
#else
  start_copy(reinterpret_cast<WideWord*>(shared), reinterpret_cast<const WideWord*>(global), wanted != 0);
#endif
}

HC_INLINE bool overlaps(Span span, int first, int count) {
  return first < span.end && first + count > span.begin;
}

template <class Plan>
struct RingTile {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;

  const Geometry& geometry;
  const ArraysOf<Plan>& arrays;
  /// Where the tile's own cells would begin if the box did not cut it.
  int left;
  int top;
  Rectangle own;
  Span planes;

  static HC_INLINE RingTile of_block(const Geometry& g, const ArraysOf<Plan>& arrays, Span planes) {
    const TileNumber tile = TileNumber::of_block(g);
    const int x = narrow(g.first.x) + tile.x * Plan::width;
    const int y = narrow(g.first.y) + tile.y * Plan::height;
    return {g,
            arrays,
            x,
            y,
            {{greater(x, narrow(g.lo.x)), lesser(x + Plan::width, narrow(g.hi.x))},
             {greater(y, narrow(g.lo.y)), lesser(y + Plan::height, narrow(g.hi.y))}},
            planes};
  }

  [[nodiscard]] HC_INLINE Rectangle widest() const { return Plan::Widest::around(own); }

  /// A bit for each zone that has any of these cells.
  [[nodiscard]] HC_INLINE unsigned zones_of(int x, int y, int width, int height) const {
    unsigned bits = 0;
    Plan::each_zone([&](auto zone) {
      const Rectangle cells = zone.around(own);
      bits |= overlaps(cells.x, x, width) && overlaps(cells.y, y, height) ? zone.bit : 0;
    });
    return bits;
  }

  template <class Made>
  [[nodiscard]] HC_INLINE bool is_due(int turn_z) const {
    return Plan::is_flat ||
           Span{planes.begin - Made::below, planes.end + Made::above}.has(turn_z - Made::lag);
  }

  /// A cell's place in the planes of all rings.
  [[nodiscard]] HC_INLINE Real* place_of(int x, int y) const {
    return reinterpret_cast<Real*>(shared_memory) + ((y - top) * Plan::pitch + x - left + Plan::margin);
  }

  /// Written so that all but one addition for each age folds into the instructions that use the address.
  template <class InRing, int Age = 0>
  static HC_INLINE Real* in_ring(unsigned turn, Real* place) {
    constexpr int row_bytes = Plan::pitch * sizeof(Real);
    constexpr int plane_bytes = InRing::rows * row_bytes;
    const int newest = static_cast<int>(turn % InRing::slots);
    char* in_slot =
        reinterpret_cast<char*>(place) + (newest + (newest < Age ? InRing::slots : 0)) * plane_bytes;
    return reinterpret_cast<Real*>(in_slot + (InRing::at - Age * plane_bytes - InRing::top * row_bytes));
  }

  /// Of a cell within a plane of any array.
  [[nodiscard]] HC_INLINE int offset_of(int x, int y) const {
    return (y - narrow(geometry.stored_lo.y)) * narrow(geometry.row_pitch) + x - narrow(geometry.stored_lo.x);
  }

  template <int Array, class Stored = Real>
  [[nodiscard]] HC_INLINE Stored* in_array(int z, int offset) const {
    const Index cell = Index{z - narrow(geometry.stored_lo.z)} * narrow(geometry.plane_pitch) + offset;
    return static_cast<Stored*>(arrays.at[Array]) + cell;
  }

  /// The offset of any cell's image. A ghost that nothing reads may have an image that this rank lacks, so
  /// images are clamped.
  template <class Rules>
  [[nodiscard]] HC_INLINE int offset_of_image(Cell cell) const {
    const Cell image = image_of<Space, Rules>(cell);
    const Geometry& g = geometry;
    return offset_of(clamped(wrapped<typename Space::X, Plan::wraps_x>(image.x), narrow(g.stored_lo.x),
                             narrow(g.stored_hi.x) - 1),
                     clamped(wrapped<typename Space::Y, Plan::wraps_y>(image.y), narrow(g.stored_lo.y),
                             narrow(g.stored_hi.y) - 1));
  }
};

/// Copies the inputs' planes into their rings, `Plan::prefetch` turns ahead and 16 bytes (a *piece*) at a
/// time. A cell that no whole piece covers is *odd*, as a ghost is. It is copied by itself from its image,
/// and the same thread applies the boundary rule when the copy has landed. An axis that `wraps` has no halo
/// in the arrays: its indices are taken round instead.
template <class Plan>
class RingLoader {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;
  using X = typename Space::X;
  using Y = typename Space::Y;
  using Z = typename Space::Z;
  using Tile = RingTile<Plan>;
  static constexpr int piece = sizeof(WideWord) / sizeof(Real);
  static constexpr int row_pieces = Plan::pitch / piece;
  static constexpr int own_columns = Plan::width / piece;
  static constexpr int moves = (row_pieces * Plan::loaded_rows + Plan::threads - 1) / Plan::threads;
  static constexpr int far = 0x7FFFFFFF;
  static constexpr int in_last_piece = X::size % piece;
  /// Where all ghosts are numbers, a row's last piece is copied whole, with some padding, and then mended.
  static constexpr bool mends_rows = in_last_piece != 0 && X::has_faces && !Plan::copies_ghosts;
  static constexpr bool has_ragged_rows =
      in_last_piece != 0 && (X::has_faces || Plan::wraps_x) && !mends_rows;
  /// Beside the zones' bits: the piece is a row's last, and must be mended.
  static constexpr unsigned ends_row = 1U << 31U;

 public:
  HC_INLINE explicit RingLoader(const Tile& tile)
      : tile_(tile), odd_cells_(tile.widest(), in_whole_pieces()) {
    const auto [x, y] = in_whole_pieces();
    HC_UNROLL
    for (int move = 0; move < moves; ++move) {
      const Cell cell = first_cell(move, 0);
      const bool is_whole = move * Plan::threads + threadIdx.x < row_pieces * Plan::loaded_rows &&
                            cell.x >= x.begin && cell.x < x.end && cell.y >= y.begin && cell.y < y.end;
      zones_[move] = is_whole ? tile.zones_of(cell.x, cell.y, piece, 1) : 0;
      if (mends_rows && cell.x == X::size - in_last_piece) zones_[move] |= ends_row;
      places_[move] = tile.place_of(cell.x, cell.y);
      offsets_[move] =
          is_whole ? tile.offset_of(wrapped<X, Plan::wraps_x>(cell.x), wrapped<Y, Plan::wraps_y>(cell.y)) : 0;
    }
  }

  /// Starts the copies for the turn of this number, which takes in plane `turn_z`.
  HC_INLINE void fetch(int turn_z, unsigned turn) const {
    Plan::each_input([&](auto input, double /*time*/) {
      using In = decltype(input);
      const int z = turn_z - In::lag;
      const bool is_due = is_fetched<In>(turn_z);
      HC_UNROLL
      for (int move = 0; move < moves; ++move) {
        if (In::bit == Plan::Z0::bit && move * Plan::threads >= own_columns * Plan::height) break;
        Real* place = Tile::template in_ring<In>(turn, places_[move]);
        const unsigned wanted = zones_[move] & (is_due ? In::bit : 0);
        if constexpr (In::is_mask) {
          start_mask_copy(place, tile_.template in_array<In::array, Byte>(plane_for<In>(z), 0),
                          offsets_[move], wanted != 0);
        } else {
          start_wide_copy(place, tile_.template in_array<In::array>(plane_for<In>(z), offsets_[move]),
                          wanted);
        }
      }
    });
    if (Plan::copies_ghosts || has_ragged_rows)
      each_odd_cell(turn_z, [&](auto input, double /*time*/, Cell cell) { fetch_cell(input, cell, turn); });
    end_copies();
  }

  /// Waits for this turn's copies, and makes their ghosts. A barrier must follow.
  HC_INLINE void complete(int turn_z, unsigned turn) const {
    await_copies<Plan::prefetch - 1>();
    Plan::each_input([&](auto input, double time) {
      using In = decltype(input);
      if constexpr (In::is_mask) widen<In>(turn_z, turn);
      if (!In::has_rules || !is_beyond<Z>(turn_z - In::lag) || !tile_.template is_due<In>(turn_z)) return;
      HC_UNROLL
      for (int move = 0; move < moves; ++move) {
        const Cell first = first_cell(move, turn_z - In::lag);
        HC_ROLLED
        for (int k = 0; k < piece && (zones_[move] & In::bit) != 0; ++k)
          apply_rules<In>({first.x + k, first.y, first.z}, time, turn);
      }
    });
    if constexpr (mends_rows) mend_rows(turn);
    // Ghosts that are one number stay in their slots from the first time round. The odd cells at the end of a
    // ragged row become ghosts only beyond the last plane.
    const bool ends_ragged = has_ragged_rows && Z::has_faces && turn_z >= narrow(Z::size);
    if (turn >= Plan::turns_with_ghosts && !ends_ragged) return;
    each_odd_cell(turn_z, [&](auto input, double time, Cell cell) {
      using In = decltype(input);
      if (In::has_rules && is_ghost<Space>(cell)) apply_rules<In>(cell, time, turn);
    });
  }

 private:
  static HC_INLINE Rectangle in_whole_pieces() {
    constexpr bool x_ends = X::has_faces || has_ragged_rows;
    return {{x_ends ? 0 : -far, x_ends ? narrow(X::size - in_last_piece) + (mends_rows ? piece : 0) : far},
            {Y::has_faces ? 0 : -far, Y::has_faces ? narrow(Y::size) : far}};
  }

  /// A copy is quickest if each eight lanes take one cache line. So the pieces are numbered through the
  /// tile's own rows, then the rows after and before those, and only then the margins at the sides.
  [[nodiscard]] HC_INLINE Cell first_cell(int move, int z) const {
    constexpr unsigned in_columns = own_columns * Plan::loaded_rows;
    constexpr unsigned side_columns = greater(row_pieces - own_columns, 1);
    const unsigned number = move * Plan::threads + threadIdx.x;
    if (number < in_columns) {
      const auto row = static_cast<int>(number / own_columns);
      return {tile_.left + static_cast<int>(number % own_columns) * piece,
              tile_.top + row - (row < Plan::loaded_top + Plan::loaded_rows ? 0 : Plan::loaded_rows), z};
    }
    const int x = static_cast<int>((number - in_columns) % side_columns) * piece - Plan::margin;
    return {tile_.left + x + (x < 0 ? 0 : Plan::width),
            tile_.top + Plan::loaded_top + static_cast<int>((number - in_columns) / side_columns), z};
  }

  /// Whether this turn copies the input's whole pieces. It need not if their slot holds a plane that is
  /// alike.
  template <class In>
  [[nodiscard]] HC_INLINE bool is_fetched(int turn_z) const {
    const int z = turn_z - In::lag;
    const bool is_there =
        In::are_alike(tile_.arrays, z - In::slots, z) && tile_.template is_due<In>(turn_z - In::slots);
    return tile_.template is_due<In>(turn_z) && (In::copies_images || !is_beyond<Z>(z)) && !is_there;
  }

  HC_INLINE void mend_rows(unsigned turn) const {
    HC_UNROLL
    for (int move = 0; move < moves; ++move) {
      if ((zones_[move] & ends_row) == 0) continue;
      Plan::each_input([&](auto input, double /*time*/) {
        using In = decltype(input);
        if constexpr (In::has_rules) {
          HC_UNROLL
          for (int k = in_last_piece; k < piece && (zones_[move] & In::bit) != 0; ++k)
            Tile::template in_ring<In>(turn, places_[move])[k] = In::Rules::number();
        }
      });
    }
  }

  /// Turns the bytes that this thread has copied into numbers.
  template <class In>
  HC_INLINE void widen(int turn_z, unsigned turn) const {
    using Piece = typename Pack<Real, piece>::Piece;
    HC_UNROLL
    for (int move = 0; move < moves; ++move) {
      auto* place = reinterpret_cast<Piece*>(Tile::template in_ring<In>(turn, places_[move]));
      if ((zones_[move] & In::bit) != 0 && is_fetched<In>(turn_z))
        *place = widened<Piece>(place, offsets_[move]);
    }
    if (!Plan::copies_ghosts && !has_ragged_rows) return;
    odd_cells_.each(tile_.widest(), in_whole_pieces(), [&](int x, int y) {
      using One = typename Pack<Real, 1>::Piece;
      const Cell cell{x, y, turn_z - In::lag};
      if (!takes_cell<In>(turn_z, x, y) || (is_ghost<Space>(cell) && !In::copies_images)) return;
      auto* place = reinterpret_cast<One*>(Tile::template in_ring<In>(turn, tile_.place_of(x, y)));
      *place = widened<One>(place, tile_.template offset_of_image<typename In::Rules>(cell));
    });
  }

  template <class In>
  [[nodiscard]] HC_INLINE bool takes_cell(int turn_z, int x, int y) const {
    return In::around(tile_.own).has(x, y) && tile_.template is_due<In>(turn_z);
  }

  template <class In>
  [[nodiscard]] HC_INLINE int plane_for(int z) const {
    const Geometry& g = tile_.geometry;
    if (!In::copies_images || !is_beyond<Z>(z)) return wrapped<Z, Plan::wraps_z>(z);
    return clamped(image_of<Z, typename In::Rules, 2>(z), narrow(g.stored_lo.z), narrow(g.stored_hi.z) - 1);
  }

  template <class Visit>
  HC_INLINE void each_odd_cell(int turn_z, const Visit& visit) const {
    odd_cells_.each(tile_.widest(), in_whole_pieces(), [&](int x, int y) {
      Plan::each_input([&](auto input, double time) {
        using In = decltype(input);
        if (takes_cell<In>(turn_z, x, y)) visit(input, time, Cell{x, y, turn_z - In::lag});
      });
    });
  }

  template <class In>
  HC_INLINE void fetch_cell(In /*input*/, Cell cell, unsigned turn) const {
    if (is_ghost<Space>(cell) && !In::copies_images) return;
    Real* place = Tile::template in_ring<In>(turn, tile_.place_of(cell.x, cell.y));
    const int offset = tile_.template offset_of_image<typename In::Rules>(cell);
    if constexpr (In::is_mask) {
      start_mask_copy(place, tile_.template in_array<In::array, Byte>(plane_for<In>(cell.z), 0), offset,
                      true);
    } else {
      start_copy(place, tile_.template in_array<In::array>(plane_for<In>(cell.z), offset));
    }
  }

  template <class In>
  HC_INLINE void apply_rules(Cell cell, double time, unsigned turn) const {
    Real& value = *Tile::template in_ring<In>(turn, tile_.place_of(cell.x, cell.y));
    if constexpr (In::Rules::is_one_number) {
      value = In::Rules::number();
    } else {
      value = from_image<Space, typename In::Rules>(cell, value, tile_.geometry.step() + time,
                                                    tile_.geometry.scalars);
    }
  }

  Tile tile_;
  Fringe<Plan::threads> odd_cells_;
  /// For each piece that this thread moves.
  unsigned zones_[moves] = {};
  int offsets_[moves] = {};
  Real* places_[moves] = {};
};

}  // namespace halocline::cuda

#endif
