#pragma once

#include <set>

#include "decomposition/partition.hpp"
#include "decomposition/watchdog.hpp"
#include "runtime/options.hpp"

namespace halocline {

/// What kernels are planned and compiled for. It is the same on all ranks, but for the compiler's target.
struct Target {
  BackendKind backend = BackendKind::Reference;
  GpuLimits limits;
  /// None for the reference evaluator.
  std::optional<Compiler> compiler;
  int threads = 1;
  bool has_one_compiler = true;
  /// The least of any rank's.
  CoreCache cache;
  Network network;
};

/// What this rank computes on, and how it reaches the others.
struct Machine {
  Communicator communicator;
  Target target;
  /// CUDA's number for the GPU, if there is one.
  int gpu_number = -1;
  /// Keeps that GPU current, and goes after all that is on it.
  std::shared_ptr<void> selection;
  std::unique_ptr<Device> device;
  std::unique_ptr<Transport> transport;
  /// None for a rank on its own.
  std::unique_ptr<Watchdog> watchdog;
  /// The ranks whose arrays are in the same memory as this one's, itself included.
  int sharers = 1;
  /// The ranks that the transport has reached already.
  std::set<int> connected_peers;
  Names warnings;

  [[nodiscard]] Gpu* gpu() const { return dynamic_cast<Gpu*>(device.get()); }
  /// Whether any halo goes through the transport.
  [[nodiscard]] bool sends_messages() const {
    return communicator.size() > 1 || transport->carries_own_halos();
  }
  /// Whether work can be recorded and replayed, with its exchanges.
  [[nodiscard]] bool can_record() const {
    return device->traits().can_record && (!sends_messages() || transport->can_be_recorded());
  }
  /// Another `selection`, for a machine that is kept without one.
  [[nodiscard]] std::shared_ptr<void> select() const {
    return gpu_number >= 0 ? select_gpu(gpu_number) : nullptr;
  }
  /// Runs `action` with the device that was current before, whatever it then makes current.
  void aside(const std::function<void()>& action);
  [[nodiscard]] Watchdog::Watch watch(Watchdog::Wait wait) const { return {watchdog.get(), wait}; }
};

/// Collective. Unless the options name a GPU, each rank takes that of its place on its host. Throws
/// `SharedError`.
Machine open_machine(const Communicator& communicator, const SolverOptions& options);

}  // namespace halocline
