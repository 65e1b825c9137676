#pragma once

#include "device/gpu.hpp"
#include "kernels/backend.hpp"

namespace halocline {

/// The GPU kernels that are the same for every program. The calls are as those of `Backend`.
class HelperKernels {
 public:
  static std::string code();
  HelperKernels(Gpu& gpu, const std::string& binary);

  void copy(std::span<const BoxCopy> copies, Stream stream) const;
  void conclude(const Stage& stage, Accumulator* accumulators, double* scalars) const;
  /// To a number in the device's memory, on the compute stream.
  void add(double* number, double amount) const;

 private:
  /// In the order in which they are loaded.
  enum class Helper : std::uint8_t { Copy, Conclude, Add };

  [[nodiscard]] const GpuFunction& function(Helper helper) const {
    return functions_[static_cast<int>(helper)];
  }

  std::vector<GpuFunction> functions_;
};

/// The kernel that tells a recorded loop whether to go on. It has a module of its own, which only a driver
/// that has such loops can load.
class LoopTest {
 public:
  static std::string code();
  LoopTest(Gpu& gpu, const std::string& binary);

  void operator()(DeviceLoop loop, Bits handle, bool is_first) const;

 private:
  GpuFunction function_;
};

}  // namespace halocline
