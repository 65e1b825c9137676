#include "api/filter_devices.hpp"

#include <fmt/format.h>

#include <map>

#include "device/host_resources.hpp"
#include "runtime/cores.hpp"

namespace halocline {
namespace {

int threads_of_process() {
  static const double quota = core_quota();
  return threads_for(std::min(static_cast<double>(allowed_cores().size()), quota));
}

std::shared_ptr<FilterDevice> open_filter_gpu(int number) {
  if (const GpuCensus census = count_gpus(); number >= census.count) {
    throw InputError(census.count == 0 ? "the array is on a GPU, but " + census.reason
                                       : fmt::format("there is no CUDA device {}", number));
  }
  auto opened = std::make_shared<FilterDevice>(number);
  const auto selection = opened->select();
  std::unique_ptr<Gpu> gpu = open_gpu(number);
  const Builder build = [compiler = cuda_compiler(gpu->limits().architecture).value_or(Compiler{})](
                            const std::string& code) { return KernelCache().build(compiler, code); };
  opened->kernels = filter::make_gpu_kernels(*gpu, build, tile_from_environment());
  opened->device = std::move(gpu);
  return opened;
}

}  // namespace

std::shared_ptr<FilterDevice> filter_device(int gpu_number, int threads) {
  if (gpu_number < -1 || threads < 0 || threads > most_threads)
    throw InputError(fmt::format("a device is a number from -1, and threads are from 0 to {}", most_threads));
  if (gpu_number < 0) {
    threads = threads > 0 ? threads : threads_of_process();
    auto host = std::make_shared<FilterDevice>(-1, open_host(threads));
    host->kernels = filter::make_host_kernels(*host->device, threads, false);
    return host;
  }
  // Never destroyed, since CUDA may have ended by then.
  static auto& gpus = *new std::map<int, std::shared_ptr<FilterDevice>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<FilterDevice>& gpu = gpus[gpu_number];
  if (!gpu) gpu = open_filter_gpu(gpu_number);
  return gpu;
}

}  // namespace halocline
