#pragma once

#include "device/gpu.hpp"
#include "kernels/backend.hpp"

namespace halocline {

/// The GPU's kernels for multigrid levels, which are the same for every program on so many axes.
class LevelKernels {
 public:
  static std::string code(int dims);
  LevelKernels(Gpu& gpu, const std::string& binary);

  /// As `Backend::level_jobs`.
  [[nodiscard]] ReadyLaunch operator()(const std::vector<multigrid::Job>& jobs) const;

 private:
  [[nodiscard]] ReadyLaunch large_job(multigrid::Job job) const;
  [[nodiscard]] ReadyLaunch small_jobs(std::span<const multigrid::Job> jobs) const;

  Gpu& gpu_;
  std::vector<GpuFunction> functions_;
};

}  // namespace halocline
