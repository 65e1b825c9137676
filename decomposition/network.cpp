#include "decomposition/network.hpp"

#include <cmath>

namespace halocline {
namespace {

constexpr double port_bandwidth = 25e9;

}  // namespace

Network Network::coarse() const {
  Network rounded = *this;
  for (Link* link : {&rounded.near, &rounded.far}) {
    for (double* figure : {&link->latency, &link->bandwidth})
      *figure = std::exp2(std::round(std::log2(*figure)));
  }
  return rounded;
}

Network assumed_for_cpus(int ranks_per_host) {
  const Link near{1e-6, 4e9};
  return {.near = near,
          .far = {5e-6, std::min(near.bandwidth, port_bandwidth / std::max(ranks_per_host, 1))},
          .ranks_per_host = ranks_per_host,
          .across_x = across_x_on_cpus};
}

Network assumed_for_gpus(int ranks_per_host, double near_bandwidth) {
  return {.near = {10e-6, near_bandwidth},
          .far = {20e-6, port_bandwidth},
          .ranks_per_host = ranks_per_host,
          .is_asynchronous = true};
}

}  // namespace halocline
