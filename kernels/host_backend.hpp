#pragma once

#include "kernels/backend.hpp"

namespace halocline {

/// A launch at one step.
struct HostLaunch : Launch {
  Index step = 0;
};

using HostKernel = std::function<void(const HostLaunch&)>;

/// What the back ends that run on the host have in common. Listed cells are few, so both leave them to the
/// reference evaluator.
class HostBackend : public Backend {
 public:
  HostBackend(const Program& program, int threads) : program_(program), threads_(threads) {}

  std::vector<Kernel> load(const Round& round) final;
  [[nodiscard]] const CostModel& cost_model() const final { return cpu_costs; }
  void touch(std::byte* memory, Index bytes) final;
  void copy(std::span<const BoxCopy> copies, Stream stream) final;
  void conclude(const Stage& stage, Accumulator* accumulators, double* scalars) final;
  ReadyLaunch level_jobs(const std::vector<multigrid::Job>& jobs) final;

 protected:
  [[nodiscard]] std::vector<ArrayView> parts_in(const HostLaunch& launch, const Value& value) const {
    return parts_of(launch.arrays[value.array], boxes_of(value.region, program_.grid.domain.size));
  }
  /// For a pass that stores or reduces.
  virtual HostKernel load_dense(const Pass& pass) = 0;

  const Program& program_;
  int threads_;

 private:
  HostKernel load_pass(const Pass& pass);
  void sample(const Pass& pass, const HostLaunch& launch) const;
  void inject(const Pass& pass, const HostLaunch& launch) const;
};

}  // namespace halocline
