#include "convolve/filter.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace halocline {
namespace {

/// The weight of a chain at these offsets: the product of its lines', in their order.
double weight_of(const PassChain& chain, const Shape& offsets) {
  Shape rest = offsets;
  double product = 1;
  for (const filter::Window& line : chain.lines) {
    Index place = 0;
    for (const int axis : line.axes()) place = std::exchange(rest[axis], 0) - line.first[axis];
    if (place < 0 || place >= std::ssize(*line.weights)) return 0;
    product *= (*line.weights)[place];
  }
  return std::ranges::count(rest, 0) == std::ssize(rest) ? product : 0;
}

filter::Window reversed(const filter::Window& window) {
  return filter::make_window(window.first, window.size, {window.weights->rbegin(), window.weights->rend()});
}

}  // namespace

Slab Filter::box() const {
  if (dense) return {dense->first, dense->size};
  Slab all{Shape(modes.size()), Shape(modes.size(), 1)};
  for (const PassChain& chain : chains) {
    for (const filter::Window& line : chain.lines) {
      for (const int axis : line.axes()) {
        const Index end = std::max(all.first[axis] + all.count[axis], line.first[axis] + line.size[axis]);
        all.first[axis] = std::min(all.first[axis], line.first[axis]);
        all.count[axis] = end - all.first[axis];
      }
    }
  }
  return all;
}

double Filter::sum() const {
  if (dense) return dense->sum();
  double total = 0;
  for (const PassChain& chain : chains) {
    total += std::accumulate(chain.lines.begin(), chain.lines.end(), 1.0,
                             [](double product, const filter::Window& line) { return product * line.sum(); });
  }
  return total;
}

filter::Window Filter::whole() const {
  if (dense) return *dense;
  const Slab all = box();
  std::vector<double> weights;
  for_each_index(all, [&](const Shape& offsets) {
    double& weight = weights.emplace_back();
    for (const PassChain& chain : chains) weight += weight_of(chain, offsets);
  });
  return filter::make_window(all.first, all.count, std::move(weights));
}

bool Filter::changes_its_constant() const {
  const auto is_unnormalised = [](const filter::Window& line) { return std::abs(line.sum() - 1) > 1e-12; };
  return extends_each_pass && cval != 0 && std::ranges::any_of(chains, [&](const PassChain& chain) {
           return chain.lines.size() > 1 && std::ranges::any_of(chain.lines, is_unnormalised);
         });
}

bool Filter::needs_passes() const {
  return kind == FilterKind::GradientMagnitude || changes_its_constant() ||
         std::ranges::any_of(chains, [&](const PassChain& chain) { return chain.modes != modes; });
}

Filter reversed(Filter filter) {
  if (filter.dense) filter.dense = reversed(*filter.dense);
  for (PassChain& chain : filter.chains) {
    for (filter::Window& line : chain.lines) line = reversed(line);
  }
  return filter;
}

}  // namespace halocline
