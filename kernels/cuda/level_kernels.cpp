#include "kernels/cuda/level_kernels.hpp"

#include <fmt/format.h>

#include <bit>

#include "kernels/cell_code.hpp"
#include "kernels/cuda/device/arguments.hpp"
#include "kernels/kernel_file.hpp"
#include "kernels/multigrid/host_jobs.hpp"

namespace halocline {

std::string LevelKernels::code(int dims) {
  return kernel_file({"kernels/cuda/device/multigrid.cuh"}, fmt::format(R"(
extern "C" __global__ void __launch_bounds__(cuda::LevelTiles::threads, 6)
    large_job(const __grid_constant__ multigrid::Job job, const cuda::LevelTiles tiles) {{
  multigrid::dispatch_in<cuda::LevelLoop, {0}>(job, tiles);
}}
extern "C" __global__ void __launch_bounds__(cuda::SmallJobs::threads) small_jobs(const cuda::SmallJobs jobs) {{
  cuda::do_small_jobs<{0}>(jobs);
}}
)",
                                                                        dims));
}

LevelKernels::LevelKernels(Gpu& gpu, const std::string& binary)
    : gpu_(gpu),
      functions_(gpu.load(
          binary,
          {{"large_job", cuda::LevelTiles::threads},
           {"small_jobs", cuda::SmallJobs::threads, cuda::SmallJobs::capacity * sizeof(multigrid::Job)}},
          {})) {}

ReadyLaunch LevelKernels::large_job(multigrid::Job job) const {
  constexpr Index cells_that_fill_a_gpu = 1 << 19;
  const Offset size = box_of(job).size();
  const unsigned widest_bits = size[1] == 1 ? 8 : 6;
  cuda::LevelTiles tiles{
      .width_bits = std::min<unsigned>(widest_bits, std::bit_width(static_cast<Bits>(size[0] - 1))),
      .planes = static_cast<int>(std::clamp<Index>(box_of(job).cells() / cells_that_fill_a_gpu, 1, 8))};
  tiles.across = static_cast<unsigned>(ceil_div(size[0], Index{1} << tiles.width_bits));
  tiles.down = static_cast<unsigned>(ceil_div(size[1], cuda::LevelTiles::threads >> tiles.width_bits));
  const Index blocks = Index{tiles.across} * tiles.down * ceil_div(size[2], tiles.planes);
  return [this, job, tiles, blocks](Index /*step*/) mutable {
    std::array<void*, 2> arguments{&job, &tiles};
    functions_[0].launch({blocks, cuda::LevelTiles::threads}, arguments, Stream::Compute);
  };
}

ReadyLaunch LevelKernels::small_jobs(std::span<const multigrid::Job> jobs) const {
  const std::shared_ptr<std::byte> memory = upload(gpu_, std::as_bytes(jobs));
  return [this, memory,
          list = cuda::SmallJobs{memory.get(), static_cast<unsigned>(jobs.size())}](Index /*step*/) mutable {
    void* argument = &list;
    functions_[1].launch({1, cuda::SmallJobs::threads}, {&argument, 1}, Stream::Compute);
  };
}

ReadyLaunch LevelKernels::operator()(const std::vector<multigrid::Job>& jobs) const {
  const auto is_large = [](const multigrid::Job& job) {
    return box_of(job).cells() > Index{4} * cuda::SmallJobs::threads;
  };
  std::vector<ReadyLaunch> launches;
  for (std::span rest = jobs; !rest.empty();) {
    const auto small =
        std::min<std::size_t>(std::ranges::find_if(rest, is_large) - rest.begin(), cuda::SmallJobs::capacity);
    launches.push_back(small > 1 ? small_jobs(rest.first(small)) : large_job(rest[0]));
    rest = rest.subspan(std::max<std::size_t>(small, 1));
  }
  return [launches](Index step) {
    for (const ReadyLaunch& launch : launches) launch(step);
  };
}

}  // namespace halocline
