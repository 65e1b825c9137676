#include "ir/weights.hpp"

#include <algorithm>
#include <numeric>

#include "core/layout.hpp"
#include "math/elementary.hpp"

namespace halocline {

double Weights::at(Offset offset) const { return values[Layout{box}.position(offset)]; }
double Weights::sum() const { return std::accumulate(values.begin(), values.end(), 0.0); }
Index Weights::taps() const { return std::ssize(values) - std::ranges::count(values, 0.0); }

Weights correlation(Offset size, std::vector<double> values, Offset origin) {
  const Offset first = Offset{} - Offset{size[0] / 2, size[1] / 2, size[2] / 2} - origin;
  return {{first, first + size}, std::move(values)};
}

Weights convolution(Offset size, std::vector<double> values, Offset origin) {
  std::ranges::reverse(values);
  Weights weights = correlation(size, std::move(values), origin);
  weights.box = {Offset{1, 1, 1} - weights.box.hi, Offset{1, 1, 1} - weights.box.lo};
  return weights;
}

Weights along_axis(int axis, std::vector<double> values, Index origin) {
  const Offset size = Offset{1, 1, 1} + along(axis, std::ssize(values) - 1);
  return correlation(size, std::move(values), along(axis, origin));
}

Weights outer_product(const Weights& a, const Weights& b) {
  Weights product{{a.box.lo + b.box.lo, a.box.hi + b.box.hi - Offset{1, 1, 1}}};
  product.values.assign(product.box.cells(), 0);
  for_each_cell(a.box, [&](Offset first) {
    for_each_cell(b.box, [&](Offset second) {
      product.values[Layout{product.box}.position(first + second)] += a.at(first) * b.at(second);
    });
  });
  return product;
}

Index gaussian_radius(double sigma, double truncate) {
  return static_cast<Index>(std::min(truncate * sigma + 0.5, 1e18));
}

std::vector<double> gaussian(double sigma, double truncate) {
  const Index radius = gaussian_radius(sigma, truncate);
  std::vector<double> values;
  for (Index k = -radius; k <= radius; ++k) {
    values.push_back(k == 0 ? 1 : math::exp(-0.5 / (sigma * sigma) * static_cast<double>(k * k)));
  }
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total;
  return values;
}

}  // namespace halocline
