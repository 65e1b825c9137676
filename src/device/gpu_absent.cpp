// Takes the place of gpu_cuda.cpp in a build without CUDA.
#include "core/error.hpp"
#include "device/gpu.hpp"
#include "device/gpu_sharing.hpp"

namespace halocline {

GpuCensus count_gpus() { return {0, "this build has no CUDA support"}; }
std::shared_ptr<void> select_gpu(int /*index*/) { return nullptr; }
std::unique_ptr<Gpu> open_gpu(int /*index*/) { throw InputError(count_gpus().reason); }
std::optional<std::string> cuda_version() { return std::nullopt; }

void finish_all_streams() {}
void order_streams(void* /*earlier*/, void* /*later*/) {}
std::shared_ptr<void> allocate_on_gpu(Index /*bytes*/) { throw InputError(count_gpus().reason); }
void pack_from_gpu(void* /*to*/, const void* /*from*/, Offset /*size*/, Offset /*stored*/) {}

std::shared_ptr<void> trace_range(const char* /*name*/) { return nullptr; }

}  // namespace halocline
