// Copies many boxes in one launch: packs and unpacks halos, and gathers output.
#ifndef HALOCLINE_KERNELS_CUDA_COPY_CUH
#define HALOCLINE_KERNELS_CUDA_COPY_CUH

#include "kernels/cuda/arguments.hpp"

namespace halocline::cuda {

/// The host keeps a job under 2^31 cells, since 64-bit division is slow.
template <class Word>
HC_INLINE void copy_boxes(const CopyBatch& batch) {
  const auto blocks = static_cast<unsigned>(batch.blocks_per_job);
  const CopyJob& job = batch.jobs[blockIdx.x / blocks];
  const auto width = static_cast<unsigned>(job.size.x);
  const auto height = static_cast<unsigned>(job.size.y);
  const unsigned cells = width * height * static_cast<unsigned>(job.size.z);
  for (unsigned cell = blockIdx.x % blocks * block_threads + threadIdx.x; cell < cells;
       cell += blocks * block_threads) {
    const Index x = cell % width;
    const Index y = cell / width % height;
    const Index z = cell / width / height;
    static_cast<Word*>(job.to)[x + y * job.to_row_pitch + z * job.to_plane_pitch] =
        static_cast<const Word*>(job.from)[x + y * job.from_row_pitch + z * job.from_plane_pitch];
  }
}

}  // namespace halocline::cuda

#endif
