// The CUDA names that the skeletons use, for a host compiler. With this in front of it, generated CUDA runs
// on the emulated GPU, and the skeletons can be linted.
#ifndef HALOCLINE_TESTS_SUPPORT_CUDA_ON_HOST_HPP
#define HALOCLINE_TESTS_SUPPORT_CUDA_ON_HOST_HPP

#include "emulated_thread.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are CUDA's

extern "C" EmulatedThread emulated;

#define __device__
#define __global__
#define __shared__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx emulated.thread
#define blockIdx emulated.block
#define gridDim emulated.grid

inline void __syncthreads() { emulated.barrier(); }
inline void __syncwarp() { emulated.shuffle(0, 0); }

template <class T>
T __shfl_down_sync(unsigned /*mask*/, T value, long distance) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = emulated.shuffle(bits, static_cast<int>(distance));
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, long distance) {
  return __shfl_down_sync(mask, value, -distance);
}

inline void atomicAdd(unsigned long long* word, unsigned long long amount) { *word += amount; }
inline void atomicMax(unsigned long long* word, unsigned long long value) {
  *word = *word < value ? value : *word;
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

#define HC_HAS_OWN_COPIES

namespace halocline::cuda {

template <class T>
void start_copy(T* shared, const T* global, bool wanted = true) {
  if (wanted) emulated.start_copy(shared, global, sizeof(T));
}
inline void end_copies() { emulated.end_copies(); }
template <int Newest>
void await_copies() {
  emulated.await_copies(Newest);
}

inline void open_mailbox(void* /*box*/) {}
inline void cluster_barrier() { emulated.barrier(); }
template <class T>
void post(T* place, const T& value, const void* box, int block) {
  emulated.post(place, &value, sizeof value, box, block);
}
inline void await_mail(const void* box, int bytes, unsigned use) { emulated.await_mail(box, bytes, use); }

}  // namespace halocline::cuda

template <class Action>
EmulatedCall* keep_call(Action action) {
  struct Call : EmulatedCall {
    explicit Call(const Action& given) : kept(given) {}
    void run() const override { kept(); }
    Action kept;
  };
  return new Call(action);
}

template <class A>
EmulatedCall* bind_kernel(void (*kernel)(A), void** arguments) {
  return keep_call([kernel, a = *static_cast<A*>(arguments[0])] { kernel(a); });
}

template <class A, class B>
EmulatedCall* bind_kernel(void (*kernel)(A, B), void** arguments) {
  return keep_call(
      [kernel, a = *static_cast<A*>(arguments[0]), b = *static_cast<B*>(arguments[1])] { kernel(a, b); });
}

#endif
