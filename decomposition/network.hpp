#pragma once

#include <memory>
#include <vector>

#include "core/box.hpp"
#include "math/portable.hpp"

namespace halocline {

struct Link {
  /// Seconds.
  double latency = 0;
  /// Bytes a second each way, for one rank while the others of its host send too.
  double bandwidth = infinity();
  bool is_measured = false;
};

/// For a launch that does not put the ranks of a host one after the other.
struct RankOrder {
  std::vector<int> ranks_by_host;
  /// Each rank's place in `ranks_by_host`.
  std::vector<int> places;
};

/// What lies between the ranks. It is the same on all of them.
struct Network {
  /// Within a host, and between two.
  Link near;
  Link far;
  /// So many ranks in a row share a host; 0 for all.
  int ranks_per_host = 0;
  std::shared_ptr<const RankOrder> order;
  /// As between GPUs: halos are packed, and then travel together, while the interior can be computed.
  bool is_asynchronous = false;
  /// How much longer it takes than the links say to send the short rows of a face across x, from memory.
  double across_x = 1;
  /// A rank's messages to itself go through the transport too.
  bool carries_own_halos = false;

  /// With each figure rounded to a power of 2, so that the noise of measuring seldom changes a plan.
  [[nodiscard]] Network coarse() const;
};

/// `Network::across_x` where MPI reads the arrays themselves, as measured for rows of 32 bytes.
inline constexpr double across_x_on_cpus = 4;

/// For a job that is not running yet: shared memory within a host, and InfiniBand at 200 Gb/s for each host.
Network assumed_for_cpus(int ranks_per_host);
/// The same with such a port for each GPU.
Network assumed_for_gpus(int ranks_per_host, double near_bandwidth);

}  // namespace halocline
