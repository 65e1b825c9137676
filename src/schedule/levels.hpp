#pragma once

#include "decomposition/halo_plan.hpp"
#include "ir/program.hpp"

namespace halocline {

/// One grid of a multigrid hierarchy, and its share for each rank. Its size depends on the case alone. Who
/// owns a cell changes no bit of it.
struct LevelGrid {
  /// The finest has a solve's unknowns, counted from 0.
  Domain domain;
  /// The axes on which the next level has a cell for every two of these. None on the last.
  AxisFlags halves{};
  /// The cells whose first fine cell a rank owns, and so works out; and those that it then owns. They differ
  /// where a level is so small that it gathers on fewer ranks.
  PartRanges made;
  PartRanges owned;

  /// A periodic axis that one rank has whole needs no halo.
  [[nodiscard]] bool wraps(int axis) const;
};

/// `strengths` are those of the links along each axis. An axis is halved only while its links are about the
/// strongest, since only along those does smoothing make an error smooth.
std::vector<LevelGrid> plan_levels(const Partition& partition, const Box& unknowns,
                                   std::array<double, max_axes> strengths);

/// For the largest subdomain, if the links are as the grid's spacings make them.
double likely_level_bytes(const Grid& grid, const Partition& partition, const Solve& solve);

/// The links along each axis, the masses, the right side, and two for the correction.
inline int level_arrays(const Solve& solve, int dims) {
  return (solve.method == KrylovMethod::ConjugateGradients ? dims : 2 * dims) + 4;
}

Box box_of(const PartRanges& ranges, Offset place);
/// What a rank stores of a level: what it makes or owns, and a halo.
Box stored_box(const LevelGrid& level, Offset place, int dims);

/// What a rank's share of a level needs from other ranks.
struct LevelTransfers {
  /// The correction's halo.
  HaloPlan for_smoothing;
  /// The residual at the second cell of a pair whose first is this rank's.
  HaloPlan for_restricting;
  /// For each axis, the last link below a rank's cells: from the rank that is fed it to its owner.
  std::array<HaloPlan, max_axes> fed_below;
  /// The halo of links and masses.
  HaloPlan coefficients;
  /// From those who make this level's cells to their owners.
  HaloPlan gathered_right_side;
  HaloPlan gathered_coefficients;
  /// The next level's correction, for this one's cells.
  HaloPlan from_next;
};

LevelTransfers plan_level_transfers(const Partition& partition, int rank, int dims,
                                    std::span<const LevelGrid> from_this_on);

}  // namespace halocline
