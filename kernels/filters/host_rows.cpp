#include "kernels/filters/row_loops.hpp"

namespace halocline::filter {

const RowKernelSet& widest_row_kernels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) return avx512_row_kernels();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return avx2_row_kernels();
#endif
  return row_kernels_of<16>;
}

}  // namespace halocline::filter
