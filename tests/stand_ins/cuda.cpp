// The calls of CUDA's runtime and driver that Halocline makes. STAND_IN_MEMORY is the bytes of each GPU, and
// STAND_IN_ARCHITECTURE a number such as 90.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "tests/stand_ins/gpus.hpp"

namespace stand_in {
namespace {

struct Allocation {
  std::size_t bytes;
  int device;
};

thread_local int current_device = 0;
std::recursive_mutex gpu_mutex;
std::array<bool, gpus_per_host> has_context;
std::array<std::size_t, gpus_per_host> bytes_in_use;
std::map<const char*, Allocation> allocations;

std::size_t gpu_bytes() { return number("STAND_IN_MEMORY", 79LL << 30U); }

void start_context() {
  const std::scoped_lock lock(gpu_mutex);
  if (!has_context[current_device]) record("context " + std::to_string(current_device));
  has_context[current_device] = true;
}

void check_device(int device, const char* call) {
  if (device == current_device) return;
  record("misuse " + std::string(call) + " is for device " + std::to_string(device) + ", but " +
         std::to_string(current_device) + " is current");
}

bool is_on_gpu(const void* pointer) {
  const std::scoped_lock lock(gpu_mutex);
  auto above = allocations.upper_bound(static_cast<const char*>(pointer));
  if (above == allocations.begin()) return false;
  --above;
  return pointer < above->first + above->second.bytes;
}

template <class Handle>
cudaError_t create(Handle* handle) {
  *handle = reinterpret_cast<Handle>(make_on_gpu());
  return cudaSuccess;
}

cudaError_t use(const void* handle, const char* call) {
  check_use(handle, call);
  return cudaSuccess;
}

cudaError_t destroy(const void* handle, const char* call) {
  check_use(handle, call);
  delete static_cast<const OnGpu*>(handle);
  return cudaSuccess;
}

CUresult of_driver(cudaError_t /*success*/) { return CUDA_SUCCESS; }

}  // namespace

OnGpu* make_on_gpu() {
  start_context();
  return new OnGpu{current_device};
}

void check_use(const void* handle, const char* call) {
  check_device(static_cast<const OnGpu*>(handle)->device, call);
}

void check_memory(const void* first, std::size_t bytes, const char* call) {
  const std::scoped_lock lock(gpu_mutex);
  if (bytes == 0) return;
  if (!is_on_gpu(first)) {
    record("misuse " + std::string(call) + " is given memory that is on no GPU");
    return;
  }
  const auto& [start, allocation] = *--allocations.upper_bound(static_cast<const char*>(first));
  check_device(allocation.device, call);
  if (static_cast<const char*>(first) + bytes > start + allocation.bytes)
    record("misuse " + std::string(call) + " passes the end of an allocation");
}

bool take_memory(std::size_t bytes) {
  const std::scoped_lock lock(gpu_mutex);
  start_context();
  if (bytes_in_use[current_device] + bytes > gpu_bytes()) return false;
  bytes_in_use[current_device] += bytes;
  return true;
}

}  // namespace stand_in

using namespace stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
extern "C" {

int gethostname(char* name, size_t room) noexcept {
  return std::snprintf(name, room, "host%d", host_of(rank())) > 0 ? 0 : -1;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = gpus_per_host;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= gpus_per_host) return cudaErrorInvalidDevice;
  current_device = device;
  start_context();
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  const auto architecture = static_cast<int>(number("STAND_IN_ARCHITECTURE", 90));
  *properties = {};
  std::strcpy(properties->name, "a stand-in GPU");
  properties->uuid.bytes[0] = static_cast<char>(host_of(rank()));
  properties->uuid.bytes[1] = static_cast<char>(device);
  properties->totalGlobalMem = gpu_bytes();
  properties->major = architecture / 10;
  properties->minor = architecture % 10;
  properties->multiProcessorCount = 132;
  properties->maxThreadsPerMultiProcessor = 2048;
  properties->sharedMemPerBlockOptin = std::size_t{227} << 10U;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  *value = which == cudaDevAttrSingleToDoublePrecisionPerfRatio ? 2 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  *lowest = 0;
  *highest = -5;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  start_context();
  *total = gpu_bytes();
  *free = *total - bytes_in_use[current_device];
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  const std::scoped_lock lock(gpu_mutex);
  if (!take_memory(bytes)) return cudaErrorMemoryAllocation;
  *pointer = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (*pointer == MAP_FAILED) return cudaErrorMemoryAllocation;
  allocations[static_cast<char*>(*pointer)] = {bytes, current_device};
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  const std::scoped_lock lock(gpu_mutex);
  start_context();
  const auto freed = allocations.extract(static_cast<char*>(pointer));
  if (!freed) return cudaSuccess;
  check_device(freed.mapped().device, "cudaFree");
  bytes_in_use[freed.mapped().device] -= freed.mapped().bytes;
  munmap(pointer, freed.mapped().bytes);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  start_context();
  *pointer = std::malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* pointer) {
  start_context();
  std::free(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  if (is_on_gpu(from)) check_memory(from, bytes, "cudaMemcpyAsync");
  if (is_on_gpu(to)) {
    check_memory(to, bytes, "cudaMemcpyAsync");
  } else {
    std::memset(to, 0, bytes);
  }
  return use(stream, "cudaMemcpyAsync");
}

cudaError_t cudaMemsetAsync(void* memory, int /*value*/, size_t bytes, cudaStream_t stream) {
  check_memory(memory, bytes, "cudaMemsetAsync");
  return use(stream, "cudaMemsetAsync");
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/, int /*priority*/) {
  return create(stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream, "cudaStreamDestroy"); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return use(stream, "cudaStreamSynchronize"); }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  check_use(event, "cudaStreamWaitEvent");
  return use(stream, "cudaStreamWaitEvent");
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return use(stream, "cudaStreamBeginCapture");
}
cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) { return create(graph); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph, "cudaGraphDestroy"); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return destroy(graph, "cudaGraphExecDestroy"); }
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t /*graph*/,
                                          unsigned long long /*flags*/) {
  return create(ready);
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  check_use(graph, "cudaGraphLaunch");
  return use(stream, "cudaGraphLaunch");
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create(event); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) { return create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event, "cudaEventDestroy"); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return use(event, "cudaEventSynchronize"); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  check_use(event, "cudaEventRecord");
  return use(stream, "cudaEventRecord");
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t end) {
  *milliseconds = 0;
  return use(end, "cudaEventElapsedTime");
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* is_active) {
  *is_active = has_context.at(device) ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "an error of the stand-in";
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) { return of_driver(create(module)); }
CUresult cuModuleUnload(CUmodule module) { return of_driver(destroy(module, "cuModuleUnload")); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* /*name*/) {
  *function = reinterpret_cast<CUfunction>(module);
  return of_driver(use(module, "cuModuleGetFunction"));
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* array, size_t* /*bytes*/, CUmodule module, const char* /*name*/) {
  // Nothing reads it, so one piece of each GPU serves all modules.
  static std::array<void*, gpus_per_host> arrays;
  if (arrays[current_device] == nullptr) cudaMalloc(&arrays[current_device], std::size_t{4} << 20U);
  *array = reinterpret_cast<CUdeviceptr>(arrays[current_device]);
  return of_driver(use(module, "cuModuleGetGlobal"));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute /*attribute*/, int /*value*/) {
  return of_driver(use(function, "cuFuncSetAttribute"));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int /*threads*/,
                                                     size_t /*shared*/) {
  *blocks = 2;
  return of_driver(use(function, "cuOccupancyMaxActiveBlocksPerMultiprocessor"));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** /*arguments*/,
                          void** /*extra*/) {
  const unsigned blocks = config->gridDimX;
  if (blocks == 0 || blocks >= 1U << 31U || config->blockDimX == 0 || config->blockDimX > 1024)
    record("misuse a launch has a bad shape");
  check_use(config->hStream, "cuLaunchKernel");
  return of_driver(use(function, "cuLaunchKernel"));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
