#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "core/box.hpp"

namespace halocline::plot {

/// Finds a percentile exactly, as NumPy defines it, without keeping the values. They are all added once in
/// each reading, until it is known: usually three times, and at most five.
class PercentileSearch {
 public:
  explicit PercentileSearch(double percent) : share_(percent / 100) {}

  /// The value must be finite.
  void add(double value);
  void end_reading();

  [[nodiscard]] bool is_known() const { return below_.is_known() && above_.is_known(); }
  /// A NaN if there were no values.
  [[nodiscard]] double value() const;

 private:
  /// Values, as integers in the same order.
  struct Bucket {
    Index count = 0;
    std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t most = 0;
  };

  /// The values among which the one of some rank is. Each reading narrows them to one bucket of a histogram.
  class Window {
   public:
    Window();
    void add(std::uint64_t key);
    void narrow(Index rank);
    [[nodiscard]] bool is_known() const { return least_ == most_; }
    [[nodiscard]] std::uint64_t key() const { return least_; }

   private:
    void open(std::uint64_t least, std::uint64_t most);

    std::uint64_t least_ = 0;
    std::uint64_t most_ = 0;
    /// How many values lie below it.
    Index passed_ = 0;
    /// A bucket is 2^shift keys wide.
    unsigned shift_ = 0;
    std::vector<Bucket> buckets_;
  };

  double share_;
  Index count_ = 0;
  /// The rank that is sought, which can lie between two values.
  double rank_ = 0;
  Window below_;
  Window above_;
};

}  // namespace halocline::plot
