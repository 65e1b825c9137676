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

struct Transfer {
  const Domain& domain;
  const PartRanges& owned;
  const PartRanges& wanted;
  int axes;
};

std::vector<Stretch> stretches(const Transfer& transfer, int axis, Index mine, bool sending) {
  const Index length = transfer.domain.size[axis];
  std::vector<Stretch> found;
  for (Index other = 0; other < std::ssize(transfer.owned[axis]); ++other) {
    const auto [wanted_lo, wanted_hi] = transfer.wanted[axis][sending ? other : mine];
    const auto [owned_lo, owned_hi] = transfer.owned[axis][sending ? mine : other];
    const Index turns =
        transfer.domain.periodic[axis]
            ? ceil_div(std::max({Index{0}, owned_hi - wanted_lo - length, wanted_hi - owned_lo - length}),
                       length)
            : 0;
    for (Index shift = -turns * length; shift <= turns * length; shift += length) {
      const Index lo = std::max(wanted_lo, owned_lo - shift);
      const Index hi = std::min(wanted_hi, owned_hi - shift);
      if (lo < hi) found.push_back({other, lo, hi, shift});
    }
  }
  return found;
}

std::vector<HaloPiece> pieces(const Partition& partition, int rank, const Transfer& transfer, bool sending) {
  const Offset mine = partition.place(rank);
  std::array<std::vector<Stretch>, max_axes> on;
  for (int axis = 0; axis < max_axes; ++axis) on[axis] = stretches(transfer, axis, mine[axis], sending);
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
        if (outside > 0 && outside <= transfer.axes) found.push_back(piece);
      }
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

HaloPlan plan_transfer(const Partition& partition, int rank, const Domain& domain, const PartRanges& owned,
                       const PartRanges& wanted, int axes) {
  const Transfer transfer{domain, owned, wanted, axes};
  return {pieces(partition, rank, transfer, false), pieces(partition, rank, transfer, true)};
}

HaloPlan plan_halo(const Partition& partition, int rank, const Halo& halo) {
  PartRanges owned;
  PartRanges wanted;
  for (int axis = 0; axis < max_axes; ++axis) {
    for (Index part = 0; part < partition.parts[axis]; ++part) {
      const auto [lo, hi] =
          owned[axis].emplace_back(partition.cut(axis, part), partition.cut(axis, part + 1));
      wanted[axis].push_back(lo < hi ? std::pair{lo - halo.extent.below[axis], hi + halo.extent.above[axis]}
                                     : std::pair{lo, hi});
    }
  }
  return plan_transfer(partition, rank, partition.domain, owned, wanted, halo.axes);
}

std::vector<int> peers_of(const Partition& partition, int rank, Offset halo) {
  std::vector<int> peers;
  for (const HaloPiece& piece : plan_halo(partition, rank, {both_ways(halo)}).receives) {
    if (piece.peer != rank && (peers.empty() || peers.back() != piece.peer)) peers.push_back(piece.peer);
  }
  return peers;
}

}  // namespace halocline
