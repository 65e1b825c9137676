// Weighted sums of one array, for the general skeleton. Both ways add in the order z, y, x.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_SUMS_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_SUMS_CUH

#include "kernels/cuda/device/general.cuh"

namespace halocline::cuda {

/// The unfinished sums of a column along z, in registers. Each plane is read once and added to all of them,
/// so one read of shared memory feeds as many multiplications as the kernel has planes. `Table` has the
/// kernel's box and weights; the loops unroll, and the weights become part of the instructions.
template <class Real, class Table>
class ColumnSums {
 public:
  /// `read(dx, dy)` gives the next plane. Returns the sum whose last plane that was.
  template <class Read>
  HC_INLINE Real add_plane(const Read& read) {
    HC_UNROLL
    for (int z = Table::size_z - 1; z > 0; --z) sums_[z] = sums_[z - 1];
    sums_[0] = -0.0;
    HC_UNROLL
    for (int y = 0; y < Table::size_y; ++y) {
      HC_UNROLL
      for (int x = 0; x < Table::size_x; ++x) add_value(read(Table::first_x + x, Table::first_y + y), x, y);
    }
    return sums_[Table::size_z - 1];
  }

 private:
  HC_INLINE void add_value(Real value, int x, int y) {
    HC_UNROLL
    for (int z = Table::size_z - 1; z >= 0; --z) {
      const int tap = (z * Table::size_y + y) * Table::size_x + x;
      if (Table::has(tap)) sums_[z] = math::fma(Table::weight(tap), value, sums_[z]);
    }
  }

  Real sums_[Table::size_z] = {};
};

template <class Real>
struct SumTap {
  short dx;
  short dy;
  short dz;
  Real weight;
};

/// For a sum too large for `ColumnSums`. `weight(k)` gives the weight of tap k, and `read(dx, dy, dz)` a
/// value.
template <class Real, int Count, class Weight, class Read>
HC_INLINE Real sum_by_table(const SumTap<Real> (&taps)[Count], const Weight& weight, const Read& read) {
  Real sum = -0.0;
  for (int k = 0; k < Count; ++k) sum = math::fma(weight(k), read(taps[k].dx, taps[k].dy, taps[k].dz), sum);
  return sum;
}

}  // namespace halocline::cuda

#endif
