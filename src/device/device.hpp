#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/box.hpp"

namespace halocline {

/// Work is queued on one of two lanes. Each keeps its order, and `Halo` has the higher priority.
enum class Lane : std::uint8_t { Main, Halo };

using Memory = std::unique_ptr<std::byte, std::function<void(void*)>>;
inline Memory no_memory() { return {nullptr, nullptr}; }

/// The times at which lanes reach points of their work. Taking one makes nothing wait.
class Stamps {
 public:
  Stamps() = default;
  Stamps(const Stamps&) = delete;
  Stamps& operator=(const Stamps&) = delete;
  virtual ~Stamps() = default;

  virtual void add(Lane lane) = 0;
  /// Waits for them, returns their seconds from the first, and forgets them.
  virtual std::vector<double> take() = 0;
};

/// Where arrays live and kernels run. On the host, work is done by the time it has been queued.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual bool is_host() const = 0;
  /// The bytes that can still be allocated.
  [[nodiscard]] virtual double free_memory() const = 0;

  /// What the program took of a GPU's memory just by starting on it.
  [[nodiscard]] virtual double context_bytes() const { return 0; }

  /// Zeroed.
  virtual Memory allocate(Index bytes) = 0;
  /// Host memory that `copy` reaches at full speed.
  virtual Memory allocate_staging(Index bytes) = 0;

  /// Either side may be host memory.
  virtual void copy(void* to, const void* from, Index bytes, Lane lane) = 0;
  virtual void clear(void* memory, Index bytes, Lane lane) = 0;

  /// Later work on `lane` waits for the work now on the other one.
  virtual void await_other(Lane lane) = 0;
  /// The host waits.
  virtual void finish(Lane lane) = 0;

  /// By default from the host's clock.
  virtual std::unique_ptr<Stamps> make_stamps();
};

/// Names a stretch of this thread's time for Nsight, in a build with CUDA. It ends when the result goes.
std::shared_ptr<void> trace_range(const char* name);

/// New memory with these bytes in it.
inline Memory upload(Device& device, std::span<const std::byte> bytes) {
  Memory memory = device.allocate(std::ssize(bytes));
  if (!bytes.empty()) device.copy(memory.get(), bytes.data(), std::ssize(bytes), Lane::Main);
  device.finish(Lane::Main);
  return memory;
}

std::unique_ptr<Device> open_host(int threads);

}  // namespace halocline
