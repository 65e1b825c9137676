// What all skeletons use: shared memory, copies into it, the grid's axes, and overlap with the last kernel.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_COMMON_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_COMMON_CUH

#include "kernels/cuda/device/arguments.hpp"
#include "kernels/site.hpp"

namespace halocline::cuda {

constexpr unsigned whole_warp = 0xFFFFFFFFU;

extern __shared__ __align__(16) char shared_memory[];

/// A cell of a mask.
using Byte = unsigned char;

/// The most that one instruction moves.
struct alignas(16) WideWord {
  Bits halves[2];
};

/// Copies from global to shared memory without waiting, on GPUs that can. `await_copies<N>` waits for all
/// but the newest N batches, each of which `end_copies` closes.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <class T>
HC_INLINE void start_copy(T* shared, const T* global, bool wanted = true) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  // Only the widest copies can pass by the L1 cache. They ask for whole lines, since a tile's neighbours soon
  // want the rest.
  if (wanted && sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
  } else if (wanted) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(global), "n"(sizeof(T))
                 : "memory");
  }
}
HC_INLINE void end_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int Newest>
HC_INLINE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Newest) : "memory");
}
#elif !defined(HC_HAS_OWN_COPIES)
template <class T>
HC_INLINE void start_copy(T* shared, const T* global, bool wanted = true) {
  if (wanted) *shared = *global;
}
HC_INLINE void end_copies() {}
template <int Newest>
HC_INLINE void await_copies() {}
#endif

/// A pointer to global memory, moved on by `count` times `bytes`. Written so, it is worked out once for all
/// the offsets that are added to it.
HC_INLINE char* advanced(char* global, int count, int bytes) {
#ifdef __CUDA_ARCH__
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(global) : "r"(count), "r"(bytes));
  __builtin_assume(__isGlobal(global));
  return global;
#else
  return global + Index{count} * bytes;
#endif
}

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

/// The next kernel's blocks may take up free room from now on, and get ready.
HC_INLINE void admit_next_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// A kernel that does this before it touches an array may be launched while the last one ends.
HC_INLINE void await_last_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace halocline::cuda

#endif
