#pragma once

#include "decomposition/partition.hpp"

namespace halocline {

/// Cells of one rank's halo that one rank owns.
struct HaloPiece {
  int peer = 0;
  /// In the receiver's indices, which go on past a periodic face.
  Box box;
  /// Added to `box`, it gives the owner's indices.
  Offset shift;

  friend auto operator<=>(const HaloPiece&, const HaloPiece&) = default;
};

/// Both lists are sorted, so two ranks list the pieces between them in the same order. A rank can be its own
/// peer.
struct HaloPlan {
  std::vector<HaloPiece> receives;
  std::vector<HaloPiece> sends;
};

/// For each axis, the indices that each of a partition's parts has. A rank has those of its place on all
/// three, and so nothing if any is empty.
using PartRanges = std::array<std::vector<std::pair<Index, Index>>, max_axes>;

/// Brings each rank the cells that it wants from those that own them, in a grid that need not be the
/// partition's. Only pieces that come from elsewhere on at most `axes` axes are moved.
HaloPlan plan_transfer(const Partition& partition, int rank, const Domain& domain, const PartRanges& owned,
                       const PartRanges& wanted, int axes = max_axes);

HaloPlan plan_halo(const Partition& partition, int rank, const Halo& halo);

/// The other ranks that one with this halo, or any less, exchanges messages with, in rising order.
std::vector<int> peers_of(const Partition& partition, int rank, Offset halo);

}  // namespace halocline
