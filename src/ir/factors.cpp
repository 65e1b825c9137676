#include "ir/factors.hpp"

#include <cmath>
#include <numeric>

namespace halocline {

std::optional<std::vector<Weights>> factors_of(const Weights& weights, Precision precision) {
  Offset pivot = weights.box.lo;
  for_each_cell(weights.box, [&](Offset offset) {
    if (std::abs(weights.at(offset)) > std::abs(weights.at(pivot))) pivot = offset;
  });
  const double largest = weights.at(pivot);
  if (largest == 0) return std::nullopt;
  std::vector<Weights> chain;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    Weights line{with_range(Weights{}.box, axis, weights.box.lo[axis], weights.box.hi[axis]), {}};
    if (line.box == Weights{}.box && (axis > 0 || !chain.empty())) continue;
    const Offset across = pivot - along(axis, pivot[axis]);
    for_each_cell(line.box, [&](Offset offset) {
      line.values.push_back(weights.at(across + offset) / (chain.empty() ? 1 : largest));
    });
    chain.push_back(std::move(line));
  }
  // Each weight by itself, so that zeros stay zeros and small weights keep their digits.
  const double tolerance = precision == Precision::F32 ? 0x1p-21 : 0x1p-47;
  const auto agree = [&](double a, double b) { return std::abs(a - b) <= tolerance * std::abs(a); };
  const Weights product = std::accumulate(chain.begin(), chain.end(), Weights{}, outer_product);
  if (!std::ranges::equal(weights.values, product.values, agree)) return std::nullopt;
  return chain;
}

}  // namespace halocline
