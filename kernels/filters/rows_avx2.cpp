#include "kernels/filters/row_loops.hpp"

namespace halocline::filter {

const RowKernelSet& avx2_row_kernels() { return row_kernels_of<32>; }

}  // namespace halocline::filter
