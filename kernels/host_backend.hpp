#pragma once

#include "kernels/backend.hpp"

namespace halocline {

/// A launch at one step.
struct HostLaunch : Launch {
  Index step = 0;
};

using HostKernel = std::function<void(const HostLaunch&)>;

/// Each thread's own accumulators for the results of a stage; none if it stores them.
class ThreadAccumulators {
 public:
  ThreadAccumulators(const Stage& stage, int threads)
      : each_(stage.reduces() ? stage.results.size() : 0), accumulators_(each_ * threads) {}

  std::span<Accumulator> of(int thread) { return std::span(accumulators_).subspan(thread * each_, each_); }

  void merge_into(Accumulator* totals) const {
    for (std::size_t k = 0; k < accumulators_.size(); ++k) totals[k % each_].merge(accumulators_[k]);
  }

 private:
  std::size_t each_;
  std::vector<Accumulator> accumulators_;
};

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
