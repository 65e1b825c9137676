#include "runtime/known_gpus.hpp"

#include <fmt/format.h>

namespace halocline {

std::string KnownGpu::description() const {
  return fmt::format("{} {} with {} GB at {:.3g} TB/s", name.starts_with('G') ? "a" : "an", name, gigabytes,
                     bandwidth / 1e12);
}

CostModel KnownGpu::costs() const {
  const KnownGpu& h100 = known_gpus()[0];
  CostModel scaled = h100_costs;
  scaled.instructions_per_nanosecond *= issue_rate / h100.issue_rate;
  scaled.bytes_per_nanosecond *=
      bandwidth / limits.multiprocessors / (h100.bandwidth / h100.limits.multiprocessors);
  scaled.packed_bytes_per_nanosecond *= bandwidth / h100.bandwidth;
  return scaled;
}

Network KnownGpu::network(int gpus_per_host) const {
  constexpr double share_that_messages_get = 0.6;
  return assumed_for_gpus(gpus_per_host, share_that_messages_get * link);
}

std::span<const KnownGpu> known_gpus() {
  constexpr GpuLimits ampere{.architecture = 80, .multiprocessors = 108, .shared_bytes = 166912};
  static constexpr std::array all{KnownGpu{"H100", {}, 80, 3.35e12, 450e9, 128 * 1.98},
                                  KnownGpu{"A100", ampere, 80, 2.039e12, 300e9, 64 * 1.41},
                                  KnownGpu{"H200", {}, 141, 4.8e12, 450e9, 128 * 1.98},
                                  KnownGpu{"GH200", {}, 96, 4e12, 450e9, 128 * 1.98}};
  return all;
}

}  // namespace halocline
