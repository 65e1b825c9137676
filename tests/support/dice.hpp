#pragma once

#include <random>
#include <vector>

namespace halocline::test {

/// Whether `scripts/test --full` is running.
bool is_full_run();

/// `quick` seeds, or `full` of them in a full run. HALOCLINE_TEST_SEEDS=FIRST,COUNT chooses others.
std::vector<unsigned> seeds(unsigned quick, unsigned full);

/// The same on every standard library, which the distributions are not.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int between(int lo, int hi) {
    return lo + static_cast<int>(engine_() % static_cast<unsigned>(hi - lo + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  double fraction() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace halocline::test
