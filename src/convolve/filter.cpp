#include "convolve/filter.hpp"

#include <cmath>
#include <numeric>

#include "core/layout.hpp"
#include "ir/factors.hpp"

namespace halocline {
namespace {

Weights product_of(const PassChain& chain) {
  return std::accumulate(chain.begin(), chain.end(), Weights{}, outer_product);
}

Filter preset(std::vector<PassChain> chains) {
  for (PassChain& chain : chains) {
    if (chain.empty()) chain.emplace_back();
  }
  return {.chains = std::move(chains), .extends_each_pass = true};
}

/// With the second derivative along `bent`, if that is an axis.
PassChain gaussian_chain(int dims, Sigmas sigmas, double truncate, int bent) {
  constexpr double least_sigma = 1e-15;
  PassChain chain;
  for (int axis = dims - 1; axis >= 0; --axis) {
    if (sigmas[axis] <= least_sigma) continue;
    chain.push_back(
        along_axis(axis, (axis == bent ? gaussian_second_derivative : gaussian)(sigmas[axis], truncate)));
  }
  return chain;
}

}  // namespace

Box Filter::box() const {
  if (dense) return dense->box;
  Box all = Weights{}.box;
  for (const PassChain& chain : chains) {
    for (const Weights& line : chain) all = hull(all, line.box);
  }
  return all;
}

double Filter::sum() const {
  if (dense) return dense->sum();
  double total = 0;
  for (const PassChain& chain : chains) {
    total += std::accumulate(chain.begin(), chain.end(), 1.0,
                             [](double product, const Weights& line) { return product * line.sum(); });
  }
  return total;
}

Weights Filter::whole() const {
  if (dense) return *dense;
  Weights all{box(), std::vector<double>(box().cells())};
  for (const PassChain& chain : chains) {
    const Weights part = product_of(chain);
    for_each_cell(part.box,
                  [&](Offset offset) { all.values[Layout{all.box}.position(offset)] += part.at(offset); });
  }
  return all;
}

Filter kernel_filter(Weights weights, Precision precision) {
  Filter filter;
  if (auto chain = factors_of(weights, precision)) filter.chains.push_back(std::move(*chain));
  filter.dense = std::move(weights);
  return filter;
}

Filter gaussian_filter(int dims, Sigmas sigmas, double truncate) {
  return preset({gaussian_chain(dims, sigmas, truncate, -1)});
}

Filter box_filter(int dims, Offset size, Offset origin) {
  PassChain chain;
  for (int axis = dims - 1; axis >= 0; --axis) {
    if (size[axis] > 1)
      chain.push_back(
          along_axis(axis, std::vector(size[axis], 1 / static_cast<double>(size[axis])), origin[axis]));
  }
  return preset({chain});
}

Filter laplace_filter(int dims) {
  Filter filter;
  for (int axis = dims - 1; axis >= 0; --axis) filter.chains.push_back({along_axis(axis, {1, -2, 1})});
  filter.dense = filter.whole();
  return filter;
}

Filter laplacian_of_gaussian(int dims, Sigmas sigmas, double truncate) {
  std::vector<PassChain> chains;
  for (int axis = dims - 1; axis >= 0; --axis) chains.push_back(gaussian_chain(dims, sigmas, truncate, axis));
  return preset(std::move(chains));
}

Filter sobel_filter(int dims, int axis) {
  PassChain chain{along_axis(axis, {-1, 0, 1})};
  for (int other = dims - 1; other >= 0; --other) {
    if (other != axis) chain.push_back(along_axis(other, {1, 2, 1}));
  }
  return preset({chain});
}

}  // namespace halocline
