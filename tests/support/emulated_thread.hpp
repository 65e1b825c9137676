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
};

#endif
