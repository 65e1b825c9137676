// A warp's row of cells, on its way between global memory and registers.
#ifndef HALOCLINE_KERNELS_CUDA_WARP_ROW_CUH
#define HALOCLINE_KERNELS_CUDA_WARP_ROW_CUH

#include "kernels/cuda/common.cuh"

namespace halocline::cuda {

HC_INLINE int lane() { return static_cast<int>(threadIdx.x % warp_size); }

/// In registers, a lane has a pack of `Cells` neighbours. Global memory moves in pieces of up to 16 bytes,
/// and fastest if neighbouring lanes move neighbouring pieces. This row in shared memory turns one order into
/// the other.
template <class Real, int Cells>
class WarpRow {
 public:
  static constexpr int piece_cells = lesser<int>(Cells, 16 / sizeof(Real));
  static constexpr int pieces = Cells / piece_cells;

  struct alignas(piece_cells * sizeof(Real)) Piece {
    Real cell[piece_cells];
  };

  struct Pack {
    Piece piece[pieces];

    HC_INLINE Real& operator[](int cell) { return piece[cell / piece_cells].cell[cell % piece_cells]; }
    HC_INLINE Real operator[](int cell) const { return piece[cell / piece_cells].cell[cell % piece_cells]; }
  };

  /// The first cell of the k-th piece that this lane moves.
  static HC_INLINE int column(int k) { return (k * warp_size + lane()) * piece_cells; }
  HC_INLINE Piece& moved(int k) { return all_[k * warp_size + place(lane())]; }

  [[nodiscard]] HC_INLINE Pack pack() const {
    Pack own;
    HC_UNROLL
    for (int k = 0; k < pieces; ++k) own.piece[k] = all_[place(lane() * pieces + k)];
    return own;
  }

  HC_INLINE void set_pack(const Pack& own) {
    HC_UNROLL
    for (int k = 0; k < pieces; ++k) all_[place(lane() * pieces + k)] = own.piece[k];
  }

 private:
  /// Swaps pieces so that neither order has bank conflicts.
  static HC_INLINE int place(int piece) { return piece ^ (piece >> 3 & (pieces - 1)); }

  Piece all_[warp_size * pieces];
};

}  // namespace halocline::cuda

#endif
