#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/box.hpp"

namespace halocline {

/// Work is queued on one of two streams. Each keeps its order, and `Halo` has the higher priority.
enum class Stream : std::uint8_t { Compute, Halo };

using Memory = std::unique_ptr<std::byte, std::function<void(void*)>>;
inline Memory no_memory() { return {nullptr, nullptr}; }

/// The times at which streams reach points of their work. Taking one makes nothing wait.
class Timestamps {
 public:
  Timestamps() = default;
  Timestamps(const Timestamps&) = delete;
  Timestamps& operator=(const Timestamps&) = delete;
  virtual ~Timestamps() = default;

  virtual void add(Stream stream) = 0;
  /// Waits for them, returns their seconds from the first, and forgets them.
  virtual std::vector<double> take() = 0;
};

/// All that the layers above may know of a kind of device.
struct DeviceTraits {
  /// For messages: "GPU".
  std::string_view kind;
  /// Its memory is the host's, so nothing need be copied between them.
  bool shares_host_memory = false;
  /// If not, work is done by the time it has been queued.
  bool is_asynchronous = false;
  /// Its work can be recorded once and replayed.
  bool can_record = false;
  /// An array for timing: far larger than any cache, and yet quick to go through.
  double timing_bytes = 0;
};

/// Where arrays live and kernels run.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual const DeviceTraits& traits() const = 0;
  /// The bytes that can still be allocated.
  [[nodiscard]] virtual double free_memory() const = 0;

  /// What the program took of a GPU's memory just by starting on it.
  [[nodiscard]] virtual double context_bytes() const { return 0; }

  /// Zeroed.
  virtual Memory allocate(Index bytes) = 0;
  /// Host memory that `copy` reaches at full speed.
  virtual Memory allocate_staging(Index bytes) = 0;

  /// Either side may be host memory.
  virtual void copy(void* to, const void* from, Index bytes, Stream stream) = 0;
  virtual void clear(void* memory, Index bytes, Stream stream) = 0;

  /// Later work on `stream` waits for the work now on the other one.
  virtual void await_other(Stream stream) = 0;
  /// The host waits.
  virtual void finish(Stream stream) = 0;

  /// By default from the host's clock.
  virtual std::unique_ptr<Timestamps> make_timestamps();
};

/// Names a stretch of this thread's time for Nsight, in a build with CUDA. It ends when the result goes.
std::shared_ptr<void> trace_range(const char* name);

/// New memory with these bytes in it.
inline Memory upload(Device& device, std::span<const std::byte> bytes) {
  Memory memory = device.allocate(std::ssize(bytes));
  if (!bytes.empty()) device.copy(memory.get(), bytes.data(), std::ssize(bytes), Stream::Compute);
  device.finish(Stream::Compute);
  return memory;
}

/// Device memory, and host memory of the same size that stands for it. They are one where they can be.
class MirroredMemory {
 public:
  MirroredMemory(Device& device, Index bytes)
      : device_(&device), bytes_(bytes), memory_(device.allocate(bytes)) {}

  [[nodiscard]] std::byte* on_device() const { return memory_.get(); }
  /// The first call may allocate, and must be on the device's thread.
  std::byte* on_host() {
    if (device_->traits().shares_host_memory) return on_device();
    if (!staging_) staging_ = device_->allocate_staging(bytes_);
    return staging_.get();
  }

  void send(Index bytes, Stream stream) {
    if (on_host() != on_device()) device_->copy(on_device(), on_host(), bytes, stream);
  }
  void fetch(Index first, Index end, Stream stream) {
    if (on_host() != on_device()) device_->copy(on_host() + first, on_device() + first, end - first, stream);
  }

 private:
  Device* device_;
  Index bytes_;
  Memory memory_;
  Memory staging_ = no_memory();
};

std::unique_ptr<Device> open_host(int threads);

}  // namespace halocline
