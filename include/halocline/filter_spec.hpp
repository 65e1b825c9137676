#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace halocline {

/// Each means what its namesake in scipy.ndimage does. `Threshold` gives 1 above a value and otherwise 0, and
/// `Deconvolve` is Richardson and Lucy's iteration.
enum class FilterKind : std::uint8_t {
  Correlate,
  Convolve,
  Gaussian,
  GaussianLaplace,
  GradientMagnitude,
  Uniform,
  Laplace,
  Sobel,
  Prewitt,
  Minimum,
  Maximum,
  Median,
  Threshold,
  Deconvolve
};

/// What lies beyond the ends of an axis.
enum class FilterMode : std::uint8_t { Reflect, Mirror, Nearest, Wrap, Constant };

/// An axis that is filtered. A kind ignores what it has no use for.
struct FilterAxis {
  /// In array order, from 0.
  int axis = 0;
  FilterMode mode = FilterMode::Reflect;
  /// Of the weights or the box.
  std::int64_t size = 1;
  std::int64_t origin = 0;
  double sigma = 0;
  /// Of a Gaussian's derivative. For `Sobel` and `Prewitt` it is 1 on the axis that they differentiate.
  int order = 0;
  /// Of a Gaussian, in place of `truncate` sigmas.
  std::optional<std::int64_t> radius;
};

struct FilterSpec {
  FilterKind kind = FilterKind::Gaussian;
  std::vector<FilterAxis> axes;
  /// The kernel, the point spread function, or a footprint that is not the whole box. They are in C order,
  /// with the axes in array order.
  std::vector<double> weights;
  /// The value of `FilterMode::Constant`.
  double cval = 0;
  double truncate = 4;
  double threshold = 0;
  std::int64_t iterations = 50;
  /// The kernel is that of `correlate1d` or `convolve1d`, whose integer results differ from the others'.
  bool is_line = false;
};

}  // namespace halocline
