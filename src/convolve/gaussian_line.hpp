#pragma once

#include <vector>

#include "math/portable.hpp"

namespace halocline {

/// The weights that correlate with a Gaussian's derivative of this order. It is normalised after the cut.
/// With `as_numpy`, the roundings of order 0 are NumPy's, and otherwise the same on any host.
std::vector<double> gaussian_line(double sigma, Index radius, int order, bool as_numpy);

}  // namespace halocline
