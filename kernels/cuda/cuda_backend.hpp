#pragma once

#include "device/gpu.hpp"
#include "kernels/backend.hpp"

namespace halocline {

/// The shape of a time-blocked kernel. None of it changes a result.
struct TileShape {
  /// A thread's patch, along x and y.
  int cells = 0;
  int rows = 0;
  int warps = 0;
  /// How many planes ahead the inputs are loaded.
  int prefetch = 0;
  int unroll = 0;
  /// The blocks a multiprocessor should have registers for.
  int blocks = 0;
};

/// Overrules the planner, for experiments and tests. Zeros are left to it.
struct TileRequest {
  bool general_only = false;
  TileShape shape;
  /// The planes that a block streams through.
  int chunk = 0;
};

/// From "general", or a list such as "cells=2,rows=4,warps=8". Throws `InputError`.
TileRequest parse_tile_request(std::string_view text);

struct CudaSetting {
  /// The largest of any rank.
  Offset block;
  GpuLimits limits;
  TileRequest request;
};

/// Without a GPU it can plan and compile, but not load.
std::unique_ptr<Backend> make_cuda_backend(const Program& program, const CudaSetting& setting, Builder build,
                                           Gpu* gpu);

}  // namespace halocline
