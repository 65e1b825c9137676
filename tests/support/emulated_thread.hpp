// What a kernel that was compiled for the host needs of the emulated GPU.
#ifndef HALOCLINE_TESTS_SUPPORT_EMULATED_THREAD_HPP
#define HALOCLINE_TESTS_SUPPORT_EMULATED_THREAD_HPP

struct EmulatedThread {
  struct Dimension {
    unsigned x;
  };

  Dimension thread;
  Dimension block;
  Dimension grid;
  void (*barrier)();
  /// Gives `bits`, and returns those of the lane `distance` away, or its own if there is none.
  unsigned long long (*shuffle)(unsigned long long bits, int distance);
  /// Copies to shared memory, in batches, as kernels/cuda/device/common.cuh has them.
  void (*start_copy)(void* to, const void* from, int bytes);
  void (*end_copies)();
  void (*await_copies)(int newest);
  /// Between the blocks of a cluster, as kernels/cuda/device/cluster.cuh has them.
  void (*post)(void* place, const void* value, int bytes, const void* mailbox, int block);
  void (*await_mail)(const void* mailbox, int bytes, unsigned use);
};

/// A kernel with a copy of its arguments.
struct EmulatedCall {
  EmulatedCall() = default;
  EmulatedCall(const EmulatedCall&) = delete;
  EmulatedCall& operator=(const EmulatedCall&) = delete;
  virtual ~EmulatedCall() = default;
  virtual void run() const = 0;
};

#endif
