#include "runtime/rank_memory.hpp"

#include "decomposition/halo_plan.hpp"
#include "device/host_resources.hpp"
#include "support/process.hpp"

namespace halocline {

double memory_per_rank(const Machine& machine) {
  machine.communicator.barrier();
  const double share = machine.device->free_memory() / machine.sharers;
  return machine.communicator.minimum(
      machine.device->traits().shares_host_memory ? std::min(share, free_address_space()) : share);
}

double memory_for_arrays(const Machine& machine, const Partition& partition) {
  const Communicator& communicator = machine.communicator;
  const double memory = memory_per_rank(machine);
  if (machine.transport->name() != "nccl") return memory;
  const Names hosts = communicator.gather(host_name());
  std::vector<int> peers = peers_of(partition, communicator.rank(), {1, 1, 1});
  std::erase_if(peers, [&](int peer) { return machine.connected_peers.contains(peer); });
  const Index near = std::ranges::count(peers, host_name(), [&](int peer) { return hosts[peer]; });
  return std::max(0.0, memory - communicator.maximum(nccl_buffer_bytes(near, std::ssize(peers) - near)));
}

double likely_nccl_bytes(const Partition& partition, Index ranks_per_host) {
  Index around = 1;
  for (const Index parts : partition.parts) around *= std::min<Index>(parts, 3);
  const Index near = std::min(around, ranks_per_host) - 1;
  return around > 1 ? nccl_buffer_bytes(near, around - 1 - near) : 0;
}

}  // namespace halocline
