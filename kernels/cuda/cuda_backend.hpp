#pragma once

#include "device/gpu.hpp"
#include "kernels/backend.hpp"

namespace halocline {

struct CudaSetting {
  /// The size of the largest rank's part, so that all ranks design the same kernels.
  Offset subdomain;
  GpuLimits limits;
  TileRequest request;
  /// All ranks get the same binary for the same code, so they may act on what the compiler reports.
  bool has_one_compiler = true;
  /// A kernel may take its indices round a periodic axis that the rank holds whole, and need no halo there.
  bool may_wrap = true;
};

/// Without a GPU it can plan and compile, but not load.
std::unique_ptr<Backend> make_cuda_backend(const Program& program, const CudaSetting& setting, Builder build,
                                           Gpu* gpu);

}  // namespace halocline
