// The loops of multigrid jobs on a GPU.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_MULTIGRID_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_MULTIGRID_CUH

#include "kernels/cuda/device/common.cuh"
#include "kernels/multigrid/work.hpp"

namespace halocline::cuda {

/// A block takes a tile in x and y, through a few planes.
struct LevelLoop {
  template <multigrid::Work What, int Dims, class Outer>
  static HC_INLINE void run(const multigrid::Job& job, LevelTiles tiles) {
    const unsigned row = blockIdx.x / tiles.across;
    const unsigned along = threadIdx.x & ((1U << tiles.width_bits) - 1);
    const int x = job.lo[0] + static_cast<int>((blockIdx.x % tiles.across << tiles.width_bits) + along);
    const int y = job.lo[1] + static_cast<int>(row % tiles.down * (LevelTiles::threads >> tiles.width_bits) +
                                               (threadIdx.x >> tiles.width_bits));
    const int first = job.lo[2] + static_cast<int>(row / tiles.down) * tiles.planes;
    if (x >= job.hi[0] || y >= job.hi[1]) return;
    HC_ROLLED
    for (int z = first; z < lesser(first + tiles.planes, job.hi[2]); ++z)
      multigrid::do_cell<What, Dims, Outer>(job, multigrid::row_of<What>(job, y, z), x);
  }

  template <multigrid::Work What>
  static HC_INLINE void run_nodes(const multigrid::Job& job, LevelTiles /*tiles*/) {
    const auto node = static_cast<int>(blockIdx.x * LevelTiles::threads + threadIdx.x);
    if (node < job.hi[0]) multigrid::do_node<What>(job, node);
  }
};

/// One block takes all the cells.
struct SmallLevelLoop {
  template <multigrid::Work What, int Dims, class Outer>
  static HC_INLINE void run(const multigrid::Job& job) {
    const auto width = static_cast<unsigned>(job.hi[0] - job.lo[0]);
    const auto height = static_cast<unsigned>(job.hi[1] - job.lo[1]);
    const unsigned all = width * height * static_cast<unsigned>(job.hi[2] - job.lo[2]);
    HC_ROLLED
    for (unsigned cell = threadIdx.x; cell < all; cell += SmallJobs::threads) {
      const multigrid::Row row =
          multigrid::row_of<What>(job, job.lo[1] + static_cast<int>(cell / width % height),
                                  job.lo[2] + static_cast<int>(cell / width / height));
      multigrid::do_cell<What, Dims, Outer>(job, row, job.lo[0] + static_cast<int>(cell % width));
    }
  }

  template <multigrid::Work What>
  static HC_INLINE void run_nodes(const multigrid::Job& job) {
    HC_ROLLED
    for (unsigned node = threadIdx.x; node < static_cast<unsigned>(job.hi[0]); node += SmallJobs::threads)
      multigrid::do_node<What>(job, static_cast<int>(node));
  }
};

/// Small levels would be bound by launches, so one block does a whole run of their jobs.
template <int Dims>
HC_INLINE void do_small_jobs(SmallJobs jobs) {
  auto* words = reinterpret_cast<Bits*>(shared_memory);
  HC_ROLLED
  for (unsigned word = threadIdx.x; word < jobs.count * sizeof(multigrid::Job) / sizeof(Bits);
       word += SmallJobs::threads)
    words[word] = static_cast<const Bits*>(jobs.first)[word];
  HC_ROLLED
  for (unsigned number = 0; number < jobs.count; ++number) {
    __syncthreads();
    multigrid::dispatch_in<SmallLevelLoop, Dims>(
        reinterpret_cast<const multigrid::Job*>(shared_memory)[number]);
  }
}

}  // namespace halocline::cuda

#endif
