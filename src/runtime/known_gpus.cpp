#include "runtime/known_gpus.hpp"

#include <fmt/format.h>

namespace halocline {

std::string KnownGpu::description() const {
  return fmt::format("{} {} with {} GB at {:.3g} TB/s", name.starts_with('G') ? "a" : "an", name, gigabytes,
                     limits.bandwidth / 1e12);
}

CostModel KnownGpu::costs() const {
  const KnownGpu& h100 = known_gpus()[0];
  CostModel scaled = h100_costs;
  scaled.instructions_per_nanosecond *= issue_rate / h100.issue_rate;
  scaled.bytes_per_nanosecond *= limits.multiprocessor_bandwidth() / h100.limits.multiprocessor_bandwidth();
  scaled.packed_bytes_per_nanosecond *= limits.bandwidth / h100.limits.bandwidth;
  return scaled;
}

Network KnownGpu::network(int gpus_per_host) const {
  constexpr double share_that_messages_get = 0.6;
  return assumed_for_gpus(gpus_per_host, share_that_messages_get * link);
}

std::span<const KnownGpu> known_gpus() {
  constexpr GpuLimits ampere{
      .architecture = 80, .multiprocessors = 108, .shared_bytes = 166912, .bandwidth = 2.039e12};
  static constexpr std::array all{KnownGpu{"H100", {}, 80, 450e9, 128 * 1.98},
                                  KnownGpu{"A100", ampere, 80, 300e9, 64 * 1.41},
                                  KnownGpu{"H200", {.bandwidth = 4.8e12}, 141, 450e9, 128 * 1.98},
                                  KnownGpu{"GH200", {.bandwidth = 4e12}, 96, 450e9, 128 * 1.98}};
  return all;
}

}  // namespace halocline
