#pragma once

#include <mutex>

#include "kernels/filters/kernels.hpp"

namespace halocline {

/// A device with the kernels of filters. A GPU's is shared, so its user holds the mutex and selects it.
struct FilterDevice {
  int gpu_number = -1;
  std::unique_ptr<Device> device;
  std::unique_ptr<filter::Kernels> kernels;
  std::recursive_mutex mutex;

  [[nodiscard]] std::shared_ptr<void> select() const {
    return gpu_number >= 0 ? select_gpu(gpu_number) : nullptr;
  }
};

/// For a GPU of this number, whose kernels stay loaded until the process ends, or for -1 the host.
std::shared_ptr<FilterDevice> filter_device(int gpu_number, int threads);

}  // namespace halocline
