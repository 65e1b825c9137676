#pragma once

#include <functional>

#include "support/array_name.hpp"

namespace halocline::plot {

/// A cut through an array, across one axis.
struct Slice {
  /// The axis, with an i before it if `at` is an index and not a coordinate.
  std::string word;
  double at = 0;
};

/// Empty if `lo` is above `hi`.
struct Range {
  double lo = infinity();
  double hi = -infinity();

  [[nodiscard]] bool empty() const { return lo > hi; }
  void include(const Range& other) { *this = {std::min(lo, other.lo), std::max(hi, other.hi)}; }
};

/// Where an axis points.
enum class Direction : std::uint8_t { Up, Down };

/// How several cells become one: by their mean, or by taking the first.
enum class Shrink : std::uint8_t { Mean, Skip };

struct Request {
  /// A file, or a run's directory.
  ArrayName input;
  /// Its extension gives the format.
  fs::path output;
  /// Arrays or columns; by default all.
  Names fields;
  std::vector<Slice> slices;
  /// Which of a run's snapshots; by default the last.
  std::optional<Index> step;
  /// Which of a probe's points.
  std::vector<Index> points;
  /// Probes are drawn as images.
  bool is_gather = false;
  /// Of the values; by default that of those drawn.
  Range range;
  /// In place of `range`: the percentiles at its two ends, or one of the values' sizes.
  std::vector<double> percentiles;
  bool is_logarithmic = false;
  bool is_grey = false;
  /// By default what is usual for the input.
  std::optional<Direction> vertical;
  /// By default by the mean, unless that would take minutes.
  std::optional<Shrink> shrink;
  double frames_per_second = 10;
  bool overwrite = false;
  std::function<void(const std::string&)> warn;
};

}  // namespace halocline::plot
