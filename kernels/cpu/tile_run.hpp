#pragma once

#include "kernels/cpu/sweeps.hpp"
#include "kernels/cpu/tile_plan.hpp"
#include "kernels/host_backend.hpp"

namespace halocline {

struct CpuPass {
  const Sweeps& sweeps;
  const CpuTilePlan& plan;
  const Program& program;
};

/// Takes one tile through a whole pass. The tile and the launch's layout are on the kernel's axes.
void run_tile(const CpuPass& pass, const HostLaunch& launch, const Box& tile, std::byte* scratch,
              std::span<Accumulator> accumulators);

}  // namespace halocline
