#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

#include <bit>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "device/cuda_library.hpp"
#include "device/gpu.hpp"
#include "device/gpu_sharing.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

void check(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess) {
    throw RunError(fmt::format("CUDA could not {}: {}", action, cudaGetErrorString(status)));
  }
}

/// The few driver calls that load and launch a cubin. They are looked up when first needed, because
/// linking libcuda would keep the program from starting on a host with no driver.
struct Driver {
  LateLibrary library{"libcuda.so.1", "install a newer NVIDIA driver"};
  HC_LATE_FUNCTION(error_text, cuGetErrorString);
  HC_LATE_FUNCTION(load_module, cuModuleLoadData);
  HC_LATE_FUNCTION(unload_module, cuModuleUnload);
  HC_LATE_FUNCTION(get_function, cuModuleGetFunction);
  HC_LATE_FUNCTION(get_global, cuModuleGetGlobal_v2);
  HC_LATE_FUNCTION(set_attribute, cuFuncSetAttribute);
  HC_LATE_FUNCTION(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor);
  HC_LATE_FUNCTION(launch, cuLaunchKernelEx);
  decltype(cuDevicePrimaryCtxGetState)* context_state =
      library.look_for<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState");
};

const Driver& driver() {
  static const Driver calls;
  return calls;
}

void check(CUresult status, std::string_view action) {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  driver().error_text(status, &text);
  throw RunError(fmt::format("CUDA could not {}: {}", action, text != nullptr ? text : "unknown error"));
}

/// Device 0 is current in a thread that has never chosen one. Selecting it would then start a context there,
/// and each rank of a host would take some of the first one's memory.
bool was_chosen(int device) {
  unsigned flags = 0;
  int has_context = 1;
  if (device == 0 && driver().context_state != nullptr) driver().context_state(device, &flags, &has_context);
  return has_context != 0;
}

std::string release_name(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

int driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

/// Graphs have had programmatic dependent launch since CUDA 12.3.
bool graphs_start_early() { return driver_version() >= 12030; }

void* allocate_uncleared(Index bytes) {
  void* pointer = nullptr;
  check(cudaMalloc(&pointer, std::max<Index>(bytes, 1)),
        "allocate " + format_bytes(static_cast<double>(bytes)));
  return pointer;
}

/// It only orders streams, and takes no time stamp.
std::shared_ptr<CUevent_st> make_ordering_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return {event, cudaEventDestroy};
}

class EventTimestamps final : public Timestamps {
 public:
  explicit EventTimestamps(const Gpu& gpu) : gpu_(gpu) {}

  void add(Stream stream) override {
    if (used_ == events_.size()) {
      cudaEvent_t event = nullptr;
      check(cudaEventCreate(&event), "create an event");
      events_.emplace_back(event, cudaEventDestroy);
    }
    check(cudaEventRecord(events_[used_++].get(), static_cast<cudaStream_t>(gpu_.handle_of(stream))),
          "record an event");
  }

  std::vector<double> take() override {
    std::vector<double> seconds(std::exchange(used_, 0));
    for (std::size_t k = 1; k < seconds.size(); ++k) {
      float milliseconds = 0;
      check(cudaEventSynchronize(events_[k].get()), "finish its work");
      check(cudaEventElapsedTime(&milliseconds, events_[0].get(), events_[k].get()), "time its work");
      seconds[k] = milliseconds / 1e3;
    }
    return seconds;
  }

 private:
  const Gpu& gpu_;
  std::vector<std::shared_ptr<CUevent_st>> events_;
  std::size_t used_ = 0;
};

/// Waiting for a whole GPU would spoil a graph that another thread is recording.
std::shared_mutex& recording_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

using GraphOwner = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(int index) : index_(index) {
    check(cudaFree(nullptr), "start on the GPU");
    check(cudaGetDeviceProperties(&properties_, index), "describe the GPU");
    // CUDA does not say whose the memory in use is. A context takes under a GiB, so any more is not ours.
    context_bytes_ =
        std::min(0x1p30, static_cast<double>(properties_.totalGlobalMem) - CudaGpu::free_memory());
    int lowest = 0;
    int highest = 0;
    check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "find stream priorities");
    for (const Stream stream : {Stream::Compute, Stream::Halo}) {
      cudaStream_t created = nullptr;
      check(cudaStreamCreateWithPriority(&created, cudaStreamNonBlocking,
                                         stream == Stream::Halo ? highest : lowest),
            "create a stream");
      streams_[static_cast<int>(stream)].reset(created, cudaStreamDestroy);
    }
    event_ = make_ordering_event();
  }

  [[nodiscard]] std::string name() const override { return properties_.name; }

  [[nodiscard]] std::string identity() const override {
    std::string text;
    for (const char byte : properties_.uuid.bytes) {
      text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
    return text;
  }

  [[nodiscard]] GpuLimits limits() const override {
    const auto attribute = [&](cudaDeviceAttr which) {
      int value = 0;
      check(cudaDeviceGetAttribute(&value, which, index_), "describe the GPU");
      return value;
    };
    // The clock is in kHz, with two transfers in a cycle.
    const double transfers = 2e3 * attribute(cudaDevAttrMemoryClockRate);
    return {.architecture = 10 * properties_.major + properties_.minor,
            .multiprocessors = properties_.multiProcessorCount,
            .threads = properties_.maxThreadsPerMultiProcessor,
            .shared_bytes = static_cast<Index>(properties_.sharedMemPerBlockOptin),
            .f64_rate = 1.0 / attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio),
            .bandwidth = transfers * properties_.memoryBusWidth / 8};
  }

  [[nodiscard]] double free_memory() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure free memory");
    return static_cast<double>(free);
  }

  [[nodiscard]] double context_bytes() const override { return context_bytes_; }

  Memory allocate(Index bytes) override {
    void* pointer = allocate_uncleared(bytes);
    Memory memory(static_cast<std::byte*>(pointer), [](void* block) { cudaFree(block); });
    clear(pointer, bytes, Stream::Compute);
    finish(Stream::Compute);
    return memory;
  }

  Memory allocate_staging(Index bytes) override {
    void* pointer = nullptr;
    check(cudaMallocHost(&pointer, std::max<Index>(bytes, 1)),
          "pin " + format_bytes(static_cast<double>(bytes)));
    return {static_cast<std::byte*>(pointer), [](void* block) { cudaFreeHost(block); }};
  }

  void copy(void* to, const void* from, Index bytes, Stream stream) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue(stream)), "copy");
  }

  void clear(void* memory, Index bytes, Stream stream) override {
    check(cudaMemsetAsync(memory, 0, bytes, queue(stream)), "clear memory");
  }

  void await_other(Stream stream) override {
    check(cudaEventRecord(event_.get(), queue(stream == Stream::Compute ? Stream::Halo : Stream::Compute)),
          "record an event");
    check(cudaStreamWaitEvent(queue(stream), event_.get(), 0), "order its streams");
  }

  void finish(Stream stream) override { check(cudaStreamSynchronize(queue(stream)), "finish its work"); }

  std::unique_ptr<Timestamps> make_timestamps() override { return std::make_unique<EventTimestamps>(*this); }

  Replay record(const std::function<void()>& work) override {
    const std::shared_lock recording(recording_mutex());
    // Other threads go on using CUDA meanwhile.
    check(cudaStreamBeginCapture(queue(Stream::Compute), cudaStreamCaptureModeThreadLocal), "start a graph");
    cudaGraph_t graph = nullptr;
    const std::exception_ptr failure = capture(work, graphs_start_early(), graph);
    const GraphOwner owner(graph, cudaGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    return replay_of(graph);
  }

  [[nodiscard]] bool has_loops() const override {
    return std::min(CUDART_VERSION, driver_version()) >= 12040;
  }

  Replay record_loop([[maybe_unused]] const std::function<void(Bits, bool)>& test,
                     [[maybe_unused]] const std::function<void()>& body) override {
#if CUDART_VERSION >= 12040
    const std::shared_lock recording(recording_mutex());
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0), "start a graph");
    const GraphOwner owner(graph, cudaGraphDestroy);
    cudaGraphNodeParams loop{.type = cudaGraphNodeTypeConditional};
    loop.conditional = {.type = cudaGraphCondTypeWhile, .size = 1};
    check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 0, 0), "record a loop");
    const auto add_to = [&](cudaGraph_t part, const std::function<void()>& work) {
      check(cudaStreamBeginCaptureToGraph(queue(Stream::Compute), part, nullptr, nullptr, 0,
                                          cudaStreamCaptureModeThreadLocal),
            "start a graph");
      if (const std::exception_ptr failure = capture(work, false, part)) std::rethrow_exception(failure);
    };
    add_to(graph, [&] { test(loop.conditional.handle, true); });
    cudaGraphNode_t first = nullptr;
    std::size_t count = 1;
    check(cudaGraphGetNodes(graph, &first, &count), "record a loop");
    cudaGraphNode_t added = nullptr;
#if CUDART_VERSION >= 13000
    check(cudaGraphAddNode(&added, graph, &first, nullptr, 1, &loop), "record a loop");
#else
    check(cudaGraphAddNode(&added, graph, &first, 1, &loop), "record a loop");
#endif
    add_to(loop.conditional.phGraph_out[0], [&] {
      body();
      test(loop.conditional.handle, false);
    });
    return replay_of(graph);
#else
    return nullptr;
#endif
  }

  [[nodiscard]] void* handle_of(Stream stream) const override { return queue(stream); }

  std::vector<GpuFunction> load(const std::string& binary, const std::vector<GpuEntryPoint>& entry_points,
                                std::span<const std::byte> parameters) override {
    CUmodule loaded = nullptr;
    check(driver().load_module(&loaded, binary.data()), "load the generated kernels");
    const std::shared_ptr<CUmod_st> module(loaded, driver().unload_module);
    if (!parameters.empty()) {
      CUdeviceptr array = 0;
      check(driver().get_global(&array, nullptr, loaded, "parameters"), "find the kernels' parameters");
      copy(std::bit_cast<void*>(array), parameters.data(), std::ssize(parameters), Stream::Compute);
      finish(Stream::Compute);
    }
    std::vector<GpuFunction> functions;
    for (const GpuEntryPoint& entry : entry_points) {
      CUfunction kernel = nullptr;
      const auto shared = static_cast<int>(entry.shared_bytes);
      GpuFunction& function = functions.emplace_back();
      check(driver().get_function(&kernel, loaded, entry.name.c_str()), "find a generated kernel");
      check(driver().set_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared),
            "reserve shared memory");
      check(driver().occupancy(&function.resident_blocks, kernel, entry.threads, shared),
            "find a kernel's occupancy");
      // Programmatic dependent launch came with Hopper.
      const unsigned attributes = entry.starts_early && properties_.major >= 9 ? 1 : 0;
      function.launch = [this, module, kernel, shared, attributes](
                            LaunchShape shape, std::span<void*> arguments, Stream stream) {
        CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value = {.programmaticStreamSerializationAllowed = 1}};
        const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(shape.blocks),
                                    .gridDimY = 1,
                                    .gridDimZ = 1,
                                    .blockDimX = static_cast<unsigned>(shape.threads),
                                    .blockDimY = 1,
                                    .blockDimZ = 1,
                                    .sharedMemBytes = static_cast<unsigned>(shared),
                                    .hStream = queue(stream),
                                    .attrs = &early,
                                    .numAttrs = may_start_early_ ? attributes : 0};
        check(driver().launch(&config, kernel, arguments.data(), nullptr), "launch a kernel");
      };
    }
    return functions;
  }

 private:
  [[nodiscard]] cudaStream_t queue(Stream stream) const { return streams_[static_cast<int>(stream)].get(); }

  /// Does the work of a capture that has begun, and ends it even if that fails. Returns the failure.
  std::exception_ptr capture(const std::function<void()>& work, bool may_start_early, cudaGraph_t& graph) {
    may_start_early_ = may_start_early;
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    may_start_early_ = true;
    const cudaError_t status = cudaStreamEndCapture(queue(Stream::Compute), &graph);
    if (!failure) check(status, "record a graph");
    return failure;
  }

  [[nodiscard]] Replay replay_of(cudaGraph_t graph) const {
    cudaGraphExec_t made = nullptr;
    check(cudaGraphInstantiateWithFlags(&made, graph, cudaGraphInstantiateFlagUseNodePriority),
          "make a graph");
    return [stream = queue(Stream::Compute),
            ready = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
      check(cudaGraphLaunch(ready.get(), stream), "launch a graph");
    };
  }

  int index_;
  cudaDeviceProp properties_{};
  double context_bytes_ = 0;
  bool may_start_early_ = true;
  std::array<std::shared_ptr<CUstream_st>, 2> streams_;
  std::shared_ptr<CUevent_st> event_;
};

}  // namespace

GpuCensus count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) {
    const auto absence = nvrtc_library().absence();
    return absence ? GpuCensus{0, "this host's GPU takes NVRTC, and Halocline " + *absence, true}
                   : GpuCensus{count, ""};
  }
  if (driver_version() == 0) return {0, "this host has no NVIDIA driver"};
  if (status != cudaErrorInsufficientDriver) return {0, cudaGetErrorString(status)};
  return {
      0,
      fmt::format("the NVIDIA driver runs only up to CUDA {0}, and Halocline was built with CUDA {1}; build "
                  "it with CUDA {0}, or update the driver",
                  release_name(driver_version()), release_name(CUDART_VERSION)),
      true};
}

std::shared_ptr<void> select_gpu(int index) {
  int before = 0;
  check(cudaGetDevice(&before), "find the current GPU");
  const bool goes_back = was_chosen(before);
  check(cudaSetDevice(index), "select the GPU");
  if (!goes_back) return nullptr;
  return {nullptr, [before](void* /*nothing*/) { cudaSetDevice(before); }};
}

void finish_all_streams() {
  const std::scoped_lock no_recording(recording_mutex());
  check(cudaDeviceSynchronize(), "finish the caller's work");
}

void order_streams(void* earlier, void* later) {
  const auto event = make_ordering_event();
  check(cudaEventRecord(event.get(), static_cast<cudaStream_t>(earlier)), "record an event");
  check(cudaStreamWaitEvent(static_cast<cudaStream_t>(later), event.get(), 0), "follow the caller's stream");
}

std::shared_ptr<void> allocate_on_gpu(Index bytes) { return {allocate_uncleared(bytes), cudaFree}; }

void pack_from_gpu(void* to, const void* from, Offset size, Offset stored) {
  finish_all_streams();
  for (Index plane = 0; plane < size[2]; ++plane) {
    void* target = static_cast<std::byte*>(to) + plane * size[0] * size[1];
    const void* source = static_cast<const std::byte*>(from) + plane * stored[0] * stored[1];
    // One row may be longer than a pitch can be.
    check(size[1] == 1
              ? cudaMemcpyAsync(target, source, size[0], cudaMemcpyDefault)
              : cudaMemcpy2DAsync(target, size[0], source, stored[0], size[0], size[1], cudaMemcpyDefault),
          "copy");
  }
  finish_all_streams();
}

std::unique_ptr<Gpu> open_gpu(int index) { return std::make_unique<CudaGpu>(index); }

std::shared_ptr<void> trace_range([[maybe_unused]] const char* name) {
#ifdef NVTX_VERSION
  nvtxRangePushA(name);
  return {nullptr, [](void* /*nothing*/) { nvtxRangePop(); }};
#else
  return nullptr;
#endif
}

std::optional<std::string> cuda_version() { return release_name(CUDART_VERSION); }

}  // namespace halocline
