#pragma once

#include "kernels/cuda/device/arguments.hpp"
#include "kernels/cuda/plan/kernel_design.hpp"

namespace halocline {

/// Kernels count their steps from this one, which the device knows too. A replay moves it.
struct StepOrigin {
  Index step = 0;
  double* on_device = nullptr;
};

/// A pass's loaded kernel, as a `Kernel`: it cuts each launch's box into blocks.
class GpuKernel {
 public:
  GpuKernel(const Pass& pass, KernelDesign design, GpuFunction function, const CudaSetting& setting,
            const Grid& grid, const StepOrigin& origin);

  ReadyLaunch operator()(const Launch& launch) const;

 private:
  /// One start of the kernel. A launch takes several if its portion is several boxes.
  struct Start {
    cuda::Geometry geometry;
    Index blocks = 0;
  };

  [[nodiscard]] std::vector<Start> starts_for(const Launch& launch) const;
  /// Fills in the tiles and chunks that cover the launch's box, and returns the blocks to start.
  Index cover(const Launch& launch, cuda::Geometry& geometry) const;
  /// The kernel's second argument, a `cuda::Arrays`, as words. Its size depends on the pass.
  [[nodiscard]] std::vector<Index> arrays_argument(const Launch& launch) const;

  const StepOrigin* origin_;
  /// The boxes of each region that its arrays have.
  std::vector<std::vector<Box>> regions_;
  std::size_t lists_;
  std::array<PlaneRun, cuda::most_alike> alike_;
  KernelDesign design_;
  GpuFunction function_;
  /// The blocks that the whole GPU runs at once.
  Index resident_;
  Index requested_chunk_;
  /// The grid's number of axes; 3 if the kernel takes a 2-D grid as one plane.
  int dims_;
};

}  // namespace halocline
