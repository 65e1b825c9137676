#ifndef HALOCLINE_KERNELS_CUDA_COMMON_CUH
#define HALOCLINE_KERNELS_CUDA_COMMON_CUH

#include "kernels/cuda/arguments.hpp"
#include "kernels/site.hpp"

namespace halocline::cuda {

constexpr unsigned whole_warp = 0xFFFFFFFFU;

extern __shared__ __align__(16) char shared_memory[];

/// An axis of the whole grid. One that wraps, or that the grid lacks, has no faces.
template <Index Size, bool HasFaces>
struct Line {
  static constexpr Index size = Size;
  static constexpr bool has_faces = HasFaces;

  /// Whether all of [lo, hi) is at least `margin` cells inside the faces.
  template <class T>
  static HC_INLINE bool holds(T lo, T hi, int margin) {
    return !HasFaces || (lo >= margin && hi <= static_cast<T>(Size - margin));
  }
};

template <class T>
HC_INLINE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
HC_INLINE constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
HC_INLINE constexpr T clamped(T value, T lo, T hi) {
  return lesser(greater(value, lo), hi);
}

}  // namespace halocline::cuda

#endif
