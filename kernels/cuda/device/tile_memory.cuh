// Which tile and planes a block of the blocked or staged kernel takes, and how rows are cut for moving.
// `TileMemory` is a blocked tile's place in the arrays.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_TILE_MEMORY_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_TILE_MEMORY_CUH

#include "kernels/cuda/device/common.cuh"

namespace halocline::cuda {

HC_INLINE int narrow(Index value) { return static_cast<int>(value); }

/// Which tile along x and y, and which chunk along z, the calling block computes.
struct TileNumber {
  int x;
  int y;
  int chunk;

  /// `Cluster` blocks share a tile.
  template <int Cluster = 1>
  static HC_INLINE TileNumber of_block(const Geometry& g) {
    const auto across = static_cast<unsigned>(g.tiles.x);
    const auto down = static_cast<unsigned>(g.tiles.y);
    const unsigned row = blockIdx.x / Cluster / across;
    return {narrow(blockIdx.x / Cluster % across), narrow(row % down), narrow(row / down)};
  }
};

struct Span {
  int begin;
  int end;

  [[nodiscard]] HC_INLINE bool has(int index) const {
    return static_cast<unsigned>(index - begin) < static_cast<unsigned>(end - begin);
  }
};

/// Whether the calling block is of this launch's portion.
template <int Cluster = 1>
HC_INLINE bool is_in_portion(const Geometry& g) {
  const auto [x, y, chunk] = TileNumber::of_block<Cluster>(g);
  const auto is_between = [](int number, Index lo, Index hi) {
    return number >= narrow(lo) && number < narrow(hi);
  };
  return g.only_inner ==
         (is_between(x, g.inner_lo.x, g.inner_hi.x) && is_between(y, g.inner_lo.y, g.inner_hi.y) &&
          is_between(chunk, g.inner_lo.z, g.inner_hi.z));
}

/// The calling block's chunk; empty unless the block is of this launch's portion.
template <int Cluster = 1>
HC_INLINE Span planes_of_block(const Geometry& g) {
  const int number = TileNumber::of_block<Cluster>(g).chunk;
  const int begin = narrow(g.first_plane(number));
  return {begin, is_in_portion<Cluster>(g) ? narrow(g.first_plane(number + 1)) : begin};
}

/// A thread has a pack of `Cells` neighbours in each row. Memory moves them in pieces of up to 16 bytes.
template <class Real, int Cells>
struct Pack {
  static constexpr int piece_cells = lesser<int>(Cells, 16 / sizeof(Real));
  static constexpr int pieces = Cells / piece_cells;

  struct alignas(piece_cells * sizeof(Real)) Piece {
    Real cell[piece_cells];
  };
  Piece piece[pieces];

  HC_INLINE Real& operator[](int cell) { return piece[cell / piece_cells].cell[cell % piece_cells]; }
  HC_INLINE Real operator[](int cell) const { return piece[cell / piece_cells].cell[cell % piece_cells]; }
};

/// No copy to shared memory is narrower than a word. So a piece of a mask comes with the others of its word,
/// which starts at a multiple of 4 cells, and is widened later.
HC_INLINE void start_mask_copy(void* shared, const Byte* plane, unsigned cell, bool wanted) {
  start_copy(static_cast<unsigned*>(shared), reinterpret_cast<const unsigned*>(plane) + cell / 4, wanted);
}

/// The piece that begins at `x`, from the word that such a copy has brought.
template <class Piece>
HC_INLINE Piece widened(const void* shared, int x) {
  Piece piece;
  constexpr int count = sizeof piece / sizeof piece.cell[0];
  const unsigned word = *static_cast<const unsigned*>(shared) >> 8 * (x & (4 - count));
  HC_UNROLL
  for (int k = 0; k < count; ++k) piece.cell[k] = static_cast<Byte>(word >> 8 * k);
  return piece;
}

/// An input array. `Value` is its `Held`: on turn z its plane z - lag enters the registers. Without a `Halo`,
/// only the cells that the tile stores are fetched.
template <class Value, class Storage, int Array, bool Halo, int QueueAt, bool HandedOn>
struct Fetched : Value, Storage {
  static constexpr int array = Array;
  static constexpr bool has_halo = Halo;
  /// Where its queue begins in shared memory, counted in rows.
  static constexpr int queue_at = QueueAt;
  static constexpr bool is_handed_on = HandedOn;
};

/// An output. In a warp pipeline it goes into a queue, from which the next segment takes it `Delay` turns
/// later.
template <class Value, int Array, int QueueAt, int Delay>
struct Stored : Value {
  static constexpr int array = Array;
  static constexpr int queue_at = QueueAt;
  static constexpr int delay = Delay;
};

template <class Plan>
struct TileMemory {
  using Real = typename Plan::Real;
  using Cells = Pack<Real, Plan::cells>;
  using Piece = typename Cells::Piece;
  static constexpr int height = Plan::bands * Plan::rows;
  static constexpr int row_pieces = Plan::lanes * Cells::pieces;
  static constexpr unsigned whole_piece = (1U << Cells::piece_cells) - 1;

  /// The piece at one x, in any row.
  struct Column {
    /// In bytes from the row's start. It is unsigned, so a piece left of the array wraps round harmlessly.
    unsigned offset;
    bool is_stored;
    /// A bit for each cell that the tile stores.
    unsigned own_cells;
  };

  const Geometry& geometry;
  const ArraysOf<Plan>& arrays;
  /// The x and y of the block's first cell, halo included.
  int left;
  int top;
  /// The cells that the tile stores, and the planes that it must fetch for them.
  Span own_x;
  Span own_y;
  Span own_z;
  Span needed_z;

  /// This thread's place along x.
  static HC_INLINE int lane() { return static_cast<int>(threadIdx.x % Plan::lanes); }

  static HC_INLINE TileMemory of_block(const Geometry& g, const ArraysOf<Plan>& arrays, Span planes) {
    constexpr int own_width = Plan::lanes * Plan::cells - Plan::below_x - Plan::above_x;
    constexpr int own_height = Plan::cluster * height - Plan::below_y - Plan::above_y;
    const TileNumber tile = TileNumber::of_block<Plan::cluster>(g);
    const int x = narrow(g.first.x) + tile.x * own_width;
    const int y = narrow(g.first.y) + tile.y * own_height;
    return {g,
            arrays,
            x - Plan::below_x,
            y - Plan::below_y + narrow(blockIdx.x % Plan::cluster) * height,
            {greater(x, narrow(g.lo.x)), lesser(x + own_width, narrow(g.hi.x))},
            {greater(y, narrow(g.lo.y)), lesser(y + own_height, narrow(g.hi.y))},
            planes,
            {greater(planes.begin - Plan::below_z, narrow(g.stored_lo.z)),
             lesser(planes.end + Plan::above_z, narrow(g.stored_hi.z))}};
  }

  /// Where the box cuts a cluster's tile short, its last blocks may have nothing to do.
  [[nodiscard]] HC_INLINE bool is_needed() const { return top < own_y.end + Plan::above_y; }
  [[nodiscard]] HC_INLINE bool has_next_block() const {
    return blockIdx.x % Plan::cluster + 1 < Plan::cluster && top + height < own_y.end + Plan::above_y;
  }

  /// Copies to shared memory take twice as long unless neighbouring lanes share a cache line, so a row lies
  /// there rotated by this many pieces.
  [[nodiscard]] HC_INLINE int rotation() const {
    constexpr int line_pieces = 128 / sizeof(Piece);
    return (left - narrow(geometry.stored_lo.x)) / Cells::piece_cells & (line_pieces - 1);
  }
  [[nodiscard]] HC_INLINE int place_of(int piece) const { return (piece + rotation()) & (row_pieces - 1); }
  [[nodiscard]] HC_INLINE int piece_at(int place) const { return (place - rotation()) & (row_pieces - 1); }

  static HC_INLINE unsigned bytes_of(int cells) {
    return static_cast<unsigned>(cells) * unsigned{sizeof(Real)};
  }

  [[nodiscard]] HC_INLINE Column column(int piece) const {
    const int x = left + piece * Cells::piece_cells;
    Column found{bytes_of(x - narrow(geometry.stored_lo.x)),
                 Span{narrow(geometry.stored_lo.x), narrow(geometry.stored_hi.x)}.has(x), 0};
    HC_UNROLL
    for (int cell = 0; cell < Cells::piece_cells; ++cell)
      found.own_cells |= own_x.has(x + cell) ? 1U << cell : 0;
    return found;
  }

  [[nodiscard]] HC_INLINE bool stores_whole_pieces() const {
    return (own_x.begin - left) % Cells::piece_cells == 0 && (own_x.end - left) % Cells::piece_cells == 0;
  }

  template <int Array>
  [[nodiscard]] HC_INLINE Piece* piece(int z, unsigned offset) const {
    char* plane = advanced(static_cast<char*>(arrays.at[Array]), z - narrow(geometry.stored_lo.z),
                           narrow(geometry.plane_pitch * sizeof(Real)));
    return reinterpret_cast<Piece*>(plane + offset);
  }

  /// Starts to copy a piece of an input to its place in a queue. `offset` is as for any other array. The
  /// place last had the plane `Slots` before, which may be just the same.
  template <class In, int Slots>
  HC_INLINE void fetch(Piece& place, int plane, unsigned offset, bool wanted) const {
    wanted = wanted && !(In::are_alike(arrays, plane - Slots, plane) && plane - Slots >= own_z.begin);
    if constexpr (In::is_mask) {
      const char* cells = advanced(static_cast<char*>(arrays.at[In::array]),
                                   plane - narrow(geometry.stored_lo.z), narrow(geometry.plane_pitch));
      start_mask_copy(&place, reinterpret_cast<const Byte*>(cells), offset / sizeof(Real), wanted);
    } else {
      start_copy(&place, piece<In::array>(plane, offset), wanted);
    }
  }

  /// What `fetch` has brought to `place`, for the piece of this number in a row.
  template <class In>
  [[nodiscard]] HC_INLINE Piece fetched(const Piece& place, int number) const {
    if constexpr (In::is_mask) {
      return widened<Piece>(&place, left + number * Cells::piece_cells);
    }
    return place;
  }

  static HC_INLINE void store_cells(Piece* to, const Piece& from, unsigned cells) {
    HC_UNROLL
    for (int cell = 0; cell < Cells::piece_cells; ++cell) {
      if ((cells >> cell & 1U) != 0) to->cell[cell] = from.cell[cell];
    }
  }
};

}  // namespace halocline::cuda

#endif
