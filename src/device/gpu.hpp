#pragma once

#include <optional>

#include "device/device.hpp"

namespace halocline {

/// What kernel plans depend on. The defaults are an H100's, for planning where there is no GPU.
struct GpuLimits {
  int architecture = 90;
  int multiprocessors = 132;
  /// The most that run on a multiprocessor at once.
  int threads = 2048;
  Index shared_bytes = 232448;
  /// f64 instructions that a multiprocessor can issue, as a share of f32 ones.
  double f64_rate = 0.5;
  /// The bytes a second of its memory, at their peak.
  double bandwidth = 3.35e12;

  [[nodiscard]] double multiprocessor_bandwidth() const { return bandwidth / multiprocessors; }
};

struct LaunchShape {
  Index blocks = 1;
  int threads = 32;
};

/// A loaded kernel. It keeps its module alive.
struct GpuFunction {
  /// How many blocks fit on a multiprocessor at once.
  int resident_blocks = 1;
  /// The span holds a pointer to each argument.
  std::function<void(LaunchShape, std::span<void*>, Stream)> launch;
};

struct GpuEntryPoint {
  std::string name;
  int threads = 32;
  Index shared_bytes = 0;
  /// It waits for the kernel before it by itself, so it may be started while that one runs.
  bool starts_early = false;
  /// The blocks in a cluster, as its code declares.
  int cluster = 1;
};

/// Queues recorded work on the compute stream.
using Replay = std::function<void()>;

class Gpu : public Device {
 public:
  [[nodiscard]] const DeviceTraits& traits() const final {
    static constexpr DeviceTraits gpu{
        .kind = "GPU", .is_asynchronous = true, .can_record = true, .timing_bytes = 0x1p31};
    return gpu;
  }
  [[nodiscard]] virtual GpuLimits limits() const = 0;
  /// The same for all processes that use this GPU.
  [[nodiscard]] virtual std::string identity() const = 0;
  /// `parameters` fill the module's array of that name.
  virtual std::vector<GpuFunction> load(const std::string& binary,
                                        const std::vector<GpuEntryPoint>& entry_points,
                                        std::span<const std::byte> parameters) = 0;
  /// Makes a CUDA graph of what `queue` queues, which must not allocate or wait. Its work on the halo stream
  /// must come after a wait for the compute stream, and before one by it.
  virtual Replay record(const std::function<void()>& queue) = 0;
  /// Whether `record_loop` may be called. That takes CUDA 12.4, in the build and in the driver.
  [[nodiscard]] virtual bool has_loops() const = 0;
  /// As `record`, for a loop that the GPU ends by itself. `test` queues one kernel that
  /// says whether `body` is to run, by calling `cudaGraphSetConditional` with the handle. It comes before
  /// each round and after the last.
  virtual Replay record_loop(const std::function<void(Bits handle, bool is_first)>& test,
                             const std::function<void()>& body) = 0;
  /// The stream's `cudaStream_t`.
  [[nodiscard]] virtual void* handle_of(Stream stream) const = 0;
};

struct GpuCensus {
  int count = 0;
  /// Why there is none.
  std::string reason;
  /// There is none that can be used, but there is a driver, so the user will expect one.
  bool is_expected = false;
};

GpuCensus count_gpus();

/// Makes a GPU this thread's current device. When the result goes, the device before it is current again.
std::shared_ptr<void> select_gpu(int index);
/// It may be used, and destroyed, only while it is selected.
std::unique_ptr<Gpu> open_gpu(int index);

/// The CUDA runtime's version; nothing in a build without CUDA.
std::optional<std::string> cuda_version();

}  // namespace halocline
