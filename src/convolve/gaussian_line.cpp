#include "convolve/gaussian_line.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "ir/weights.hpp"

namespace halocline {
namespace {

/// NumPy halves a long list, and adds a short one in eight interleaved sums.
double sum_as_numpy(std::span<const double> values) {
  constexpr std::size_t lanes = 8;
  if (values.size() > 16 * lanes) {
    const std::size_t half = values.size() / 2 / lanes * lanes;
    return sum_as_numpy(values.first(half)) + sum_as_numpy(values.subspan(half));
  }
  const std::size_t in_lanes = values.size() / lanes * lanes;
  std::array<double, lanes> sums{};
  for (std::size_t k = 0; k < in_lanes; ++k) sums[k % lanes] += values[k];
  const auto four = [&](std::size_t k) { return (sums[k] + sums[k + 1]) + (sums[k + 2] + sums[k + 3]); };
  return std::accumulate(values.begin() + static_cast<Index>(in_lanes), values.end(), four(0) + four(4));
}

std::vector<double> gaussian_as_numpy(double sigma, Index radius) {
  std::vector<double> values;
  for (Index k = -radius; k <= radius; ++k)
    values.push_back(k == 0 ? 1 : std::exp(-0.5 / (sigma * sigma) * static_cast<double>(k * k)));
  const double total = sum_as_numpy(values);
  for (double& value : values) value /= total;
  return values;
}

/// A Gaussian's derivative at `-distance`, over the Gaussian, by Hermite's recurrence.
double derivative_factor(double distance, double variance, int order) {
  if (order == 2) return (distance * distance / variance - 1) / variance;
  double before = 0;
  double factor = 1;
  for (int k = 0; k < order; ++k) before = std::exchange(factor, (distance * factor - k * before) / variance);
  return factor;
}

}  // namespace

std::vector<double> gaussian_line(double sigma, Index radius, int order, bool as_numpy) {
  std::vector<double> values =
      as_numpy ? gaussian_as_numpy(sigma, radius) : gaussian(sigma, static_cast<double>(radius) / sigma);
  auto distance = static_cast<double>(-radius);
  for (double& value : values) value *= derivative_factor(distance++, sigma * sigma, order);
  return values;
}

}  // namespace halocline
