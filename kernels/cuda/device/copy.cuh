// Copies many boxes in one launch: packs and unpacks halos, and gathers output.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_COPY_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_COPY_CUH

#include "kernels/cuda/device/common.cuh"

namespace halocline::cuda {

/// The host keeps a job under 2^31 words, since 64-bit division is slow.
template <class Word, class Copied = Word>
HC_INLINE void copy_words(const CopyJob& job) {
  constexpr int each = CopyBatch::words_per_thread;
  const auto width = static_cast<unsigned>(job.size.x);
  const auto height = static_cast<unsigned>(job.size.y);
  const unsigned all = width * height * static_cast<unsigned>(job.size.z);
  const unsigned first = (blockIdx.x - job.first_block) * each * CopyBatch::threads + threadIdx.x;
  const auto place = [&](unsigned word, Index row_pitch, Index plane_pitch) {
    return word % width + word / width % height * row_pitch + word / width / height * plane_pitch;
  };
  // All loads come first, so that they wait for memory together.
  Word words[each];
  HC_UNROLL
  for (int k = 0; k < each; ++k) {
    const unsigned word = lesser(first + k * CopyBatch::threads, all - 1);
    words[k] = static_cast<const Word*>(job.from)[place(word, job.from_row_pitch, job.from_plane_pitch)];
  }
  HC_UNROLL
  for (int k = 0; k < each; ++k) {
    const unsigned word = first + k * CopyBatch::threads;
    if (word < all)
      static_cast<Copied*>(job.to)[place(word, job.to_row_pitch, job.to_plane_pitch)] =
          static_cast<Copied>(words[k]);
  }
}

HC_INLINE void copy_boxes(const CopyBatch& batch) {
  int number = 0;
  while (number + 1 < batch.count && batch.jobs[number + 1].first_block <= blockIdx.x) ++number;
  const CopyJob& job = batch.jobs[number];
  if (job.from_word_bytes > job.to_word_bytes) {
    job.from_word_bytes == sizeof(float) ? copy_words<float, Byte>(job) : copy_words<double, Byte>(job);
  } else if (job.from_word_bytes < job.to_word_bytes) {
    job.to_word_bytes == sizeof(float) ? copy_words<Byte, float>(job) : copy_words<Byte, double>(job);
  } else if (job.to_word_bytes == sizeof(WideWord)) {
    copy_words<WideWord>(job);
  } else if (job.to_word_bytes == sizeof(Bits)) {
    copy_words<Bits>(job);
  } else {
    job.to_word_bytes == 1 ? copy_words<Byte>(job) : copy_words<unsigned>(job);
  }
}

}  // namespace halocline::cuda

#endif
