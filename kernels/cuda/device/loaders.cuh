// Tile loaders: the two ways in which a time-blocked tile gets its inputs and stores its outputs. Inputs are
// copied asynchronously, `Plan::prefetch` turns ahead, into queues at the start of shared memory. A *piece*
// is the up to 16 bytes that one instruction moves. `Whole` says that no piece straddles the edge of what the
// tile stores.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_LOADERS_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_LOADERS_CUH

#include "kernels/cuda/device/tile_memory.cuh"

namespace halocline::cuda {

/// For a tile of many rows, in which a thread has one piece of each row. Each warp moves its own rows, so no
/// barrier is needed.
template <class Plan>
class PatchLoader {
  using Memory = TileMemory<Plan>;
  using Piece = typename Memory::Piece;
  using Cells = typename Memory::Cells;
  static constexpr int rows = Plan::rows;

 public:
  static HC_INLINE int band() { return static_cast<int>(threadIdx.x / Plan::lanes); }
  static HC_INLINE int segment() { return 0; }

  HC_INLINE PatchLoader(const Memory& memory, int z)
      : memory_(memory),
        fetched_(memory.column(memory.piece_at(Memory::lane()))),
        own_(memory.column(Memory::lane())) {
    const Geometry& g = memory.geometry;
    HC_UNROLL
    for (int row = 0; row < rows; ++row) {
      const int y = memory.top + band() * rows + row;
      own_rows_ |= memory.own_y.has(y) ? 1U << row : 0;
      // A clamped row needs no guard, and what is fetched in its place is never used.
      const int line = clamped(y, narrow(g.stored_lo.y), narrow(g.stored_hi.y) - 1) - narrow(g.stored_lo.y);
      offsets_[row] = Memory::bytes_of(line * narrow(g.row_pitch)) + own_.offset;
    }
    for (int ahead = 0; ahead < Plan::prefetch; ++ahead) fetch(z + ahead, ahead);
  }

  /// `take(input, row, pack)` gets this turn's planes.
  template <bool Whole, class Take>
  HC_INLINE void begin_turn(int z, unsigned turn, const Take& take) const {
    const int slot = static_cast<int>(turn % Plan::prefetch);
    await_copies<Plan::prefetch - 1>();
    __syncwarp();
    Plan::each_input([&](auto input) {
      HC_UNROLL
      for (int row = 0; row < rows; ++row)
        take(input, row,
             Cells{{memory_.template fetched<decltype(input)>(
                 queued(input, slot, row, memory_.place_of(Memory::lane())), Memory::lane())}});
    });
    __syncwarp();
    fetch(z + Plan::prefetch, slot);
  }

  template <class Out, bool Whole>
  HC_INLINE void put(int z, unsigned /*turn*/, const Cells (&packs)[rows]) const {
    const bool own_plane = memory_.own_z.has(z - Out::lag);
    const auto to = [&](int row) { return memory_.template piece<Out::array>(z - Out::lag, offsets_[row]); };
    HC_UNROLL
    for (int row = 0; row < rows; ++row) {
      if (own_plane && owns(row) && own_.own_cells == Memory::whole_piece) *to(row) = packs[row].piece[0];
    }
    if (Whole || !own_plane || own_.own_cells % Memory::whole_piece == 0) return;
    HC_UNROLL
    for (int row = 0; row < rows; ++row)
      Memory::store_cells(to(row), packs[row].piece[0], owns(row) ? own_.own_cells : 0);
  }

  HC_INLINE void end_turn() const {}
  HC_INLINE void finish(int /*z*/, unsigned /*turn*/) const { await_copies<0>(); }

 private:
  [[nodiscard]] HC_INLINE bool owns(int row) const { return (own_rows_ >> row & 1U) != 0; }

  template <class In>
  static HC_INLINE Piece& queued(In /*input*/, int slot, int row, int place) {
    constexpr int threads = Plan::lanes * Plan::bands;
    Piece* pieces =
        reinterpret_cast<Piece*>(shared_memory) + (band() * Plan::lanes + place) + slot * rows * threads;
    return pieces[(In::queue_at + row) * threads];
  }

  HC_INLINE void fetch(int z, int slot) const {
    Plan::each_input([&](auto input) {
      using In = decltype(input);
      const bool is_needed = In::has_halo ? fetched_.is_stored && memory_.needed_z.has(z - In::lag)
                                          : fetched_.own_cells != 0 && memory_.own_z.has(z - In::lag);
      HC_UNROLL
      for (int row = 0; row < rows; ++row) {
        memory_.template fetch<In, Plan::prefetch>(queued(input, slot, row, Memory::lane()), z - In::lag,
                                                   offsets_[row] + (fetched_.offset - own_.offset),
                                                   is_needed && (In::has_halo || owns(row)));
      }
    });
    end_copies();
  }

  Memory memory_;
  typename Memory::Column fetched_;
  typename Memory::Column own_;
  /// The byte at which each row of this thread's patch lies, within a plane of any array.
  unsigned offsets_[rows] = {};
  unsigned own_rows_ = 0;
};

/// For a strip of a 2-D grid, whose "plane" is one row as wide as a warp. To take more steps than one warp
/// has registers for, the warps of a block form a pipeline. Each warp is a *segment*: it takes an equal share
/// of the steps, and puts its rows into the next warp's queue. All warps share the loading and storing.
template <class Plan>
class StripLoader {
  using Memory = TileMemory<Plan>;
  using Piece = typename Memory::Piece;
  using Cells = typename Memory::Cells;
  static constexpr int slots = Plan::prefetch;
  static constexpr int moves = (Cells::pieces + Plan::segments - 1) / Plan::segments;
  /// The turns by which the last segment trails the first. A coefficient stays queued for that much longer.
  static constexpr int trailing = (Plan::segments - 1) * Plan::segment_lag;

 public:
  static HC_INLINE int band() { return 0; }
  static HC_INLINE int segment() {
    return Plan::segments == 1 ? 0 : static_cast<int>(threadIdx.x / warp_size);
  }

  HC_INLINE StripLoader(const Memory& memory, int z) : memory_(memory) {
    HC_UNROLL
    for (int k = 0; k < moves; ++k) {
      columns_[k] = moved(k) < Memory::row_pieces ? memory.column(memory.piece_at(moved(k)))
                                                  : typename Memory::Column{};
    }
    HC_UNROLL
    for (int k = 0; k < Cells::pieces; ++k)
      own_at_[k] = byte_of(segment() * slots, memory.place_of(Memory::lane() * Cells::pieces + k));
    for (int ahead = 0; ahead < slots - 1; ++ahead) fetch(z + ahead, ahead);
    end_turn();
  }

  /// `take(input, row, pack)` gets this turn's rows.
  template <bool Whole, class Take>
  HC_INLINE void begin_turn(int z, unsigned turn, const Take& take) const {
    Plan::each_input([&](auto input) {
      using In = decltype(input);
      const int row = In::is_handed_on
                          ? slot_of<In>(turn)
                          : slot_of<In>(turn - segment() * Plan::segment_lag) - segment() * slots;
      Cells pack;
      HC_UNROLL
      for (int k = 0; k < Cells::pieces; ++k) {
        pack.piece[k] = memory_.template fetched<In>(at(own_at_[k] + byte_of(In::queue_at + row, 0)),
                                                     Memory::lane() * Cells::pieces + k);
      }
      take(input, 0, pack);
    });
    store<Whole>(z - 1, turn - 1);
    fetch(z + slots - 1, turn + slots - 1);
  }

  template <class Out, bool Whole>
  HC_INLINE void put(int /*z*/, unsigned turn, const Cells (&packs)[1]) const {
    const int row = Out::queue_at + static_cast<int>((turn + Out::delay) % slots);
    HC_UNROLL
    for (int k = 0; k < Cells::pieces; ++k) at(own_at_[k] + byte_of(row, 0)) = packs[0].piece[k];
  }

  HC_INLINE void end_turn() const {
    await_copies<slots - 2>();
    __syncthreads();
  }

  HC_INLINE void finish(int z, unsigned turn) const {
    store<false>(z - 1, turn - 1);
    await_copies<0>();
  }

 private:
  /// The place in a row of the k-th piece that this thread moves.
  static HC_INLINE int moved(int k) { return k * Plan::segments * warp_size + static_cast<int>(threadIdx.x); }

  /// An XOR swizzle, so that there are no bank conflicts whether a warp goes by threads' packs or along the
  /// row.
  static HC_INLINE int byte_of(int row, int place) {
    return (row * Memory::row_pieces + (place ^ (place >> 3 & (Cells::pieces - 1)))) *
           static_cast<int>(sizeof(Piece));
  }
  static HC_INLINE Piece& at(int byte) { return *reinterpret_cast<Piece*>(shared_memory + byte); }

  template <class In>
  static HC_INLINE int slot_of(unsigned turn) {
    return static_cast<int>(In::is_handed_on ? turn % slots : (turn + trailing) % (slots + trailing));
  }

  HC_INLINE void fetch(int z, unsigned turn) const {
    Plan::each_input([&](auto input) {
      using In = decltype(input);
      HC_UNROLL
      for (int k = 0; k < moves; ++k) {
        memory_.template fetch<In, In::is_handed_on ? slots : slots + trailing>(
            at(byte_of(0, moved(k)) + byte_of(In::queue_at + slot_of<In>(turn), 0)), z - In::lag,
            columns_[k].offset, columns_[k].is_stored && memory_.needed_z.has(z - In::lag));
      }
    });
    end_copies();
  }

  /// Writes to the arrays the rows that the last segment queued on the given turn.
  template <bool Whole>
  HC_INLINE void store(int first_z, unsigned turn) const {
    Plan::each_output([&](auto output) {
      using Out = decltype(output);
      const int z = first_z - trailing - Out::lag;
      const int row =
          Out::queue_at + (Plan::segments - 1) * slots + static_cast<int>((turn + Out::delay) % slots);
      HC_UNROLL
      for (int k = 0; k < moves; ++k) {
        const unsigned cells = memory_.own_z.has(z) ? columns_[k].own_cells : 0;
        const Piece& from = at(byte_of(0, moved(k)) + byte_of(row, 0));
        Piece* to = memory_.template piece<Out::array>(z, columns_[k].offset);
        if (cells == Memory::whole_piece) *to = from;
        if (!Whole && cells % Memory::whole_piece != 0) Memory::store_cells(to, from, cells);
      }
    });
  }

  Memory memory_;
  typename Memory::Column columns_[moves] = {};
  /// The bytes at which this thread's pack lies in the first row of its segment's queue.
  int own_at_[Cells::pieces] = {};
};

}  // namespace halocline::cuda

#endif
