#include <fmt/format.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "device/device.hpp"
#include "device/host_resources.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

class HostTimestamps final : public Timestamps {
 public:
  void add(Stream /*stream*/) override {
    if (seconds_.empty()) watch_.lap();
    seconds_.push_back(watch_.seconds());
  }
  std::vector<double> take() override { return std::exchange(seconds_, {}); }

 private:
  Stopwatch watch_;
  std::vector<double> seconds_;
};

class Host final : public Device {
 public:
  explicit Host(int threads) : threads_(threads) {}

  [[nodiscard]] std::string name() const override {
    const std::string model = processor_property("model name");
    return fmt::format("{}, {}", model.empty() ? "CPU" : model, counted(threads_, "thread"));
  }
  [[nodiscard]] const DeviceTraits& traits() const override {
    static constexpr DeviceTraits host{.kind = "host", .shares_host_memory = true, .timing_bytes = 0x1p29};
    return host;
  }
  [[nodiscard]] double free_memory() const override { return free_host_memory(); }

  Memory allocate(Index bytes) override {
    constexpr Index page = 4096;
    constexpr Index line = 64;
    // calloc leaves large blocks untouched, so each page lands near the thread that first writes it.
    // Each begins a different cache line of its page, so that the same cells of two arrays do not collide.
    const Index padding = page + 5 * line * (allocated_++ % 12);
    // Kernels read whole vectors, up to a line past the last cell.
    auto* whole = static_cast<std::byte*>(std::calloc(bytes + padding + line, 1));
    if (whole == nullptr) {
      throw RunError(
          fmt::format("cannot allocate {} of host memory", format_bytes(static_cast<double>(bytes))));
    }
    Memory memory(whole + (padding - static_cast<Index>(reinterpret_cast<std::uintptr_t>(whole) % page)),
                  [whole](void* /*cells*/) { std::free(whole); });
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    void* start = memory.get();
    auto length = static_cast<std::size_t>(bytes);
    if (std::align(huge_page, huge_page, start, length) != nullptr) {
      madvise(start, length / huge_page * huge_page, MADV_HUGEPAGE);
    }
    return memory;
  }
  Memory allocate_staging(Index bytes) override { return allocate(bytes); }

  void copy(void* to, const void* from, Index bytes, Stream /*stream*/) override {
    std::memcpy(to, from, bytes);
  }
  void clear(void* memory, Index bytes, Stream /*stream*/) override { std::memset(memory, 0, bytes); }
  void await_other(Stream /*stream*/) override {}
  void finish(Stream /*stream*/) override {}

 private:
  int threads_;
  std::atomic<Index> allocated_ = 0;
};

}  // namespace

std::unique_ptr<Timestamps> Device::make_timestamps() { return std::make_unique<HostTimestamps>(); }

std::unique_ptr<Device> open_host(int threads) { return std::make_unique<Host>(threads); }

}  // namespace halocline
