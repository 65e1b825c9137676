#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "core/box.hpp"

namespace halocline::draw {

/// Of the values that are not NaN; a NaN if there are none.
class Mean {
 public:
  /// Weights that add up to at most 1 keep the sum from overflowing.
  void add(double value, double weight) {
    if (std::isnan(value)) return;
    sum_ += weight * value;
    weight_ += weight;
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
  }

  /// Clamped, or rounding would put a pattern into a constant field.
  [[nodiscard]] double value() const {
    return weight_ > 0 ? std::clamp(sum_ / weight_, least_, most_) : std::numeric_limits<double>::quiet_NaN();
  }

 private:
  double sum_ = 0;
  double weight_ = 0;
  double least_ = infinity();
  double most_ = -infinity();
};

/// Values in rows of equal length.
struct Cells {
  Index columns = 1;
  std::vector<double> values;

  [[nodiscard]] Offset size() const { return {columns, std::ssize(values) / columns, 1}; }
};

/// Cuts an axis anew, into `count` equal cells. Each is the mean of the old ones, by how much of it they
/// cover. The old ones lie between the rising `edges`.
Cells recut(const Cells& cells, int axis, std::span<const double> edges, Index count);

}  // namespace halocline::draw
