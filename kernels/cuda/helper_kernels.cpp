#include "kernels/cuda/helper_kernels.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "kernels/cell_code.hpp"
#include "kernels/cuda/device/arguments.hpp"
#include "kernels/kernel_file.hpp"

namespace halocline {
namespace {

/// A part of a copy, in the widest words that every row of it allows.
cuda::CopyJob copy_job(const BoxCopy& copy, const Box& part) {
  const Layout& from = copy.from.layout;
  const Layout& to = copy.to.layout;
  const std::byte* source = copy.from.at(part.lo + copy.shift);
  std::byte* target = copy.to.at(part.lo);
  Index word = sizeof(Bits) * 2;
  for (const Index bytes :
       {std::bit_cast<Index>(source), std::bit_cast<Index>(target), part.size()[0] * to.cell_bytes,
        from.row_pitch() * to.cell_bytes, to.row_pitch() * to.cell_bytes})
    word = std::gcd(word, bytes);
  const bool converts = from.cell_bytes != to.cell_bytes;
  const Index cells = converts || word == 2 ? 1 : word / to.cell_bytes;
  return {.from = source,
          .to = target,
          .from_row_pitch = from.row_pitch() / cells,
          .from_plane_pitch = from.plane_pitch() / cells,
          .to_row_pitch = to.row_pitch() / cells,
          .to_plane_pitch = to.plane_pitch() / cells,
          .size = {part.size()[0] / cells, part.size()[1], part.size()[2]},
          .from_word_bytes = static_cast<short>(cells * from.cell_bytes),
          .to_word_bytes = static_cast<short>(cells * to.cell_bytes)};
}

}  // namespace

std::string HelperKernels::code() {
  return kernel_file({"kernels/cuda/device/copy.cuh", "kernels/cuda/device/reduce.cuh"}, R"(
extern "C" __global__ void add_to(double* number, double amount) {
  if (threadIdx.x == 0) *number += amount;
}
extern "C" __global__ void conclude(const __grid_constant__ cuda::Conclusion job) { cuda::conclude(job); }
extern "C" __global__ void __launch_bounds__(cuda::CopyBatch::threads, 10)
    copy_batch(const __grid_constant__ cuda::CopyBatch batch) {
  cuda::copy_boxes(batch);
}
)");
}

HelperKernels::HelperKernels(Gpu& gpu, const std::string& binary)
    : functions_(gpu.load(binary,
                          {{"copy_batch", cuda::CopyBatch::threads},
                           {"conclude", cuda::warp_size, sizeof(Accumulator)},
                           {"add_to", cuda::warp_size}},
                          {})) {}

void HelperKernels::copy(std::span<const BoxCopy> copies, Stream stream) const {
  using Batch = cuda::CopyBatch;
  Batch batch{};
  Index blocks = 0;
  const auto flush = [&] {
    void* argument = &batch;
    function(Helper::Copy).launch({std::exchange(blocks, 0), Batch::threads}, {&argument, 1}, stream);
    batch.count = 0;
  };
  for (const BoxCopy& one : copies) {
    for (const Box& part : slabs(one.box, Index{1} << 30U)) {
      cuda::CopyJob& job = batch.jobs[batch.count++] = copy_job(one, part);
      job.first_block = static_cast<unsigned>(blocks);
      blocks +=
          ceil_div(job.size.x * job.size.y * job.size.z, Index{Batch::threads} * Batch::words_per_thread);
      if (batch.count == Batch::capacity) flush();
    }
  }
  if (batch.count > 0) flush();
}

void HelperKernels::conclude(const Stage& stage, Accumulator* accumulators, double* scalars) const {
  static_assert(cuda::Conclusion::capacity == most_reductions_per_stage);
  cuda::Conclusion job{.accumulators = reinterpret_cast<Index*>(accumulators)};
  for (std::size_t k = 0; k < stage.results.size(); ++k) {
    job.scalars[k] = scalars + stage.results[k].scalar().number;
    job.is_sum[k] = stage.results[k].reduction == Reduction::Sum;
  }
  void* argument = &job;
  function(Helper::Conclude)
      .launch({std::ssize(stage.results), cuda::warp_size}, {&argument, 1}, Stream::Compute);
}

void HelperKernels::add(double* number, double amount) const {  // NOLINT(readability-non-const-parameter)
  std::array<void*, 2> arguments{static_cast<void*>(&number), &amount};
  function(Helper::Add).launch({1, cuda::warp_size}, arguments, Stream::Compute);
}

std::string LoopTest::code() {
  return R"(extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);
)" + kernel_file({"kernels/cuda/device/common.cuh"}, R"(
extern "C" __global__ void test_loop(const cuda::LoopRound loop) {
  if (threadIdx.x != 0) return;
  *loop.rounds = loop.is_first ? 0 : *loop.rounds + 1;
#if !defined(__CUDACC_RTC__) || __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
  cudaGraphSetConditional(loop.handle, *loop.is_done == 0 && *loop.rounds < loop.most_rounds);
#endif
}
)");
}

LoopTest::LoopTest(Gpu& gpu, const std::string& binary)
    : function_(gpu.load(binary, {{"test_loop"}}, {})[0]) {}

void LoopTest::operator()(DeviceLoop loop, Bits handle, bool is_first) const {
  cuda::LoopRound round{loop.is_done, loop.rounds, loop.most_rounds, handle, is_first};
  void* argument = &round;
  function_.launch({1, cuda::warp_size}, {&argument, 1}, Stream::Compute);
}

}  // namespace halocline
