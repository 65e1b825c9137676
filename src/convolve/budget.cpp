#include "convolve/budget.hpp"
#include "device/host_resources.hpp"
#include "io/formats/volume_writer.hpp"
#include "runtime/rank_memory.hpp"

namespace halocline {
namespace {

/// What a rank's `share` leaves for the pieces after its `fixed` needs, but at least a quarter; and by how
/// much the two then overrun the share.
std::pair<double, double> after_fixed(double share, double fixed) {
  return {std::max(share - fixed, share / 4), std::max(0.0, fixed + share / 4 - share)};
}

}  // namespace

Budget budget_for(const Section& input, const Machine& machine, double memory) {
  constexpr Index stacks_and_kernels = Index{8} << 20U;
  const Index tiles = machine.gpu() == nullptr ? machine.target.threads * (Index{2} << 20U) : 0;
  const Communicator& communicator = machine.communicator;
  const int on_host = communicator.node().size();
  const double free = std::min(free_host_memory() / on_host, free_address_space());
  const auto [host, host_excess] = after_fixed(
      memory > 0 ? std::min(memory / on_host, free) : free / 2,
      resident_memory() + static_cast<double>(input.array.working_bytes() + VolumeWriter::buffer_bytes +
                                              stacks_and_kernels + tiles));
  const double free_on_device = 0.9 * memory_per_rank(machine);
  if (memory <= 0) return {communicator.minimum(host), communicator.minimum(free_on_device)};
  const auto [device, device_excess] =
      after_fixed(memory / machine.sharers, machine.device->context_bytes() + stacks_and_kernels);
  return {communicator.minimum(host), communicator.minimum(std::min(device, free_on_device)),
          communicator.maximum(std::max(host_excess * on_host, device_excess * machine.sharers)),
          communicator.minimum(std::min(memory / machine.sharers, free_on_device)), true};
}

}  // namespace halocline
