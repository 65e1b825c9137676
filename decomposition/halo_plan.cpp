#include "decomposition/halo_plan.hpp"

namespace halocline {
namespace {

/// A piece's extent on one axis, and the other rank's part there.
struct Stretch {
  Index part = 0;
  Index lo = 0;
  Index hi = 0;
  Index shift = 0;
};

std::vector<Stretch> stretches(const Partition& partition, int axis, Index mine, const Extent& halo,
                               bool sending) {
  const Index length = partition.domain.size[axis];
  const Index turns = partition.domain.periodic[axis] ? ceil_div(halo.reach()[axis], length) : 0;
  std::vector<Stretch> found;
  for (Index other = 0; other < std::min(partition.parts[axis], length); ++other) {
    const Index receiver = sending ? other : mine;
    const Index owner = sending ? mine : other;
    for (Index shift = -turns * length; shift <= turns * length; shift += length) {
      const Index lo =
          std::max(partition.cut(axis, receiver) - halo.below[axis], partition.cut(axis, owner) - shift);
      const Index hi = std::min(partition.cut(axis, receiver + 1) + halo.above[axis],
                                partition.cut(axis, owner + 1) - shift);
      if (lo < hi) found.push_back({other, lo, hi, shift});
    }
  }
  return found;
}

std::vector<HaloPiece> pieces(const Partition& partition, int rank, const Halo& halo, bool sending) {
  const Offset mine = partition.place(rank);
  std::array<std::vector<Stretch>, max_axes> on;
  for (int axis = 0; axis < max_axes; ++axis) {
    on[axis] = stretches(partition, axis, mine[axis], halo.extent, sending);
  }
  std::vector<HaloPiece> found;
  for (const Stretch& z : on[2]) {
    for (const Stretch& y : on[1]) {
      for (const Stretch& x : on[0]) {
        const Offset theirs{x.part, y.part, z.part};
        const HaloPiece piece{
            partition.rank_at(theirs), {{x.lo, y.lo, z.lo}, {x.hi, y.hi, z.hi}}, {x.shift, y.shift, z.shift}};
        int outside = 0;
        for (int axis = 0; axis < max_axes; ++axis)
          outside += theirs[axis] != mine[axis] || piece.shift[axis] != 0 ? 1 : 0;
        if (outside > 0 && outside <= halo.axes) found.push_back(piece);
      }
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

HaloPlan plan_halo(const Partition& partition, int rank, const Halo& halo) {
  if (partition.subdomain(rank).empty()) return {};
  return {pieces(partition, rank, halo, false), pieces(partition, rank, halo, true)};
}

std::vector<int> peers_of(const Partition& partition, int rank, Offset halo) {
  std::vector<int> peers;
  for (const HaloPiece& piece : plan_halo(partition, rank, {both_ways(halo)}).receives) {
    if (piece.peer != rank && (peers.empty() || peers.back() != piece.peer)) peers.push_back(piece.peer);
  }
  return peers;
}

}  // namespace halocline
