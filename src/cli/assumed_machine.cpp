#include "cli/assumed_machine.hpp"

#include "device/host_resources.hpp"
#include "runtime/rank_memory.hpp"

namespace halocline::cli {

SolverOptions with_implied_backend(SolverOptions options, const NodeFlags& nodes) {
  if (nodes.device == nullptr && nodes.gpus_per_node == 0) return options;
  if (options.backend != BackendKind::Auto && options.backend != BackendKind::Cuda)
    throw SharedError(InputError(
        "--device and --gpus-per-node are for the cuda back end; for CPUs, give --ranks-per-node"));
  options.backend = BackendKind::Cuda;
  return options;
}

const KnownGpu* assumed_gpu(const SolverOptions& options, const NodeFlags& nodes, bool has_gpu) {
  if (nodes.device != nullptr) return nodes.device;
  return options.backend == BackendKind::Cuda && !has_gpu ? known_gpus().data() : nullptr;
}

Network likely_network(const Machine& here, const KnownGpu* assumed, const NodeFlags& nodes) {
  const Network& measured = here.target.network;
  const bool has_gpus = assumed != nullptr || here.gpu() != nullptr;
  const bool has_hosts = assumed == nullptr && measured.ranks_per_host > 0;
  int per_host = std::max(nodes.gpus_per_node, nodes.ranks_per_node);
  if (per_host == 0 && has_hosts) per_host = measured.ranks_per_host;
  if (per_host == 0) {
    const int that_fit =
        has_gpus ? static_cast<int>(usual_gpus_per_host)
                 : static_cast<int>(here.communicator.minimum(physical_cores())) / here.target.threads;
    per_host = std::max(that_fit, here.communicator.size());
  }
  Network network = has_gpus ? (assumed != nullptr ? *assumed : known_gpus()[0]).network(per_host)
                             : assumed_for_cpus(per_host);
  if (assumed != nullptr) return network;
  network.carries_own_halos = measured.carries_own_halos;
  if (measured.near.is_measured) network.near = measured.near;
  if (measured.far.is_measured) network.far = measured.far;
  return network;
}

}  // namespace halocline::cli
