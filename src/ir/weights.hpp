#pragma once

#include <vector>

#include "core/box.hpp"

namespace halocline {

/// The weight of each offset in a box. The result at a cell is the weighted sum of the values at those
/// offsets.
struct Weights {
  Box box{{}, {1, 1, 1}};
  /// In C order.
  std::vector<double> values{1};

  [[nodiscard]] double at(Offset offset) const;
  [[nodiscard]] double sum() const;
  /// Those that are not 0.
  [[nodiscard]] Index taps() const;
};

/// A kernel as scipy.ndimage places it for `correlate` or for `convolve`.
Weights correlation(Offset size, std::vector<double> values, Offset origin = {});
Weights convolution(Offset size, std::vector<double> values, Offset origin = {});

/// The same as `correlation`, along one axis.
Weights along_axis(int axis, std::vector<double> values, Index origin = 0);

/// What two kernels on different axes make together.
Weights outer_product(const Weights& a, const Weights& b);

/// As in scipy.ndimage: cut at `truncate` sigmas, and then normalised.
Index gaussian_radius(double sigma, double truncate);
std::vector<double> gaussian(double sigma, double truncate);

}  // namespace halocline
