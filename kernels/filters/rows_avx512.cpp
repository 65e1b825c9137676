#include "kernels/filters/row_loops.hpp"

namespace halocline::filter {

const RowKernelSet& avx512_row_kernels() { return row_kernels_of<64>; }

}  // namespace halocline::filter
