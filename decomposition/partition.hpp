#pragma once

#include "decomposition/network.hpp"

namespace halocline {

/// A grid cut into subdomains, one a rank. The ranks of a host have a block of them. Hosts count along x
/// first, and so do the ranks of each. A rank beyond the cells has an empty subdomain.
struct Partition {
  Domain domain;
  Offset parts{1, 1, 1};
  /// The parts that one host has on each axis. They divide `parts`.
  Offset host_parts = parts;
  std::shared_ptr<const RankOrder> order;

  [[nodiscard]] int ranks() const { return static_cast<int>(parts[0] * parts[1] * parts[2]); }
  [[nodiscard]] Offset place(int rank) const;
  [[nodiscard]] int rank_at(Offset place) const;
  [[nodiscard]] bool share_a_host(int rank, int other) const;

  /// Where part number `part` begins on `axis`.
  [[nodiscard]] Index cut(int axis, Index part) const;
  [[nodiscard]] Box subdomain(int rank) const;
  /// The rank that has the cell or, beyond a face, the nearest one.
  [[nodiscard]] int owner(Offset cell) const;
  /// Rank 0 has a subdomain that no other exceeds on any axis.
  [[nodiscard]] Offset largest_subdomain() const { return subdomain(0).size(); }
  [[nodiscard]] int idle_ranks() const;
};

/// `Network::across_x`, unless the subdomains stay in a cache.
double price_across_x(const Partition& partition, const Network& network);

/// From a cell's number in a box of this `size`, with x fastest, to its place; and back.
Offset place_in(Offset size, Index number);
int number_of(Offset size, Offset place);

/// The split, and its blocks for the hosts, with the least time for the halos of a stencil of this reach;
/// among equals, x is cut last. `wanted` fixes the parts on the axes where it is not 0. Throws `InputError`
/// if it cannot be met.
Partition choose_partition(const Domain& domain, int dims, int ranks, Offset reach, Offset wanted = {},
                           const Network& network = {});

}  // namespace halocline
