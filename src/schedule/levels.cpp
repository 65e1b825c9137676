#include "schedule/levels.hpp"

namespace halocline {
namespace {

using Range = std::pair<Index, Index>;

bool has_cells(Range range) { return range.first < range.second; }

PartRanges mapped(PartRanges ranges, const std::function<Range(int axis, Range)>& change) {
  for (int axis = 0; axis < max_axes; ++axis) {
    for (Range& range : ranges[axis]) range = change(axis, range);
  }
  return ranges;
}

AxisFlags strongest_axes(Offset size, const std::array<double, max_axes>& strengths) {
  // Halving an axis weakens its links by 4 against the others', so this leaves them closest.
  constexpr double near = 0.49;
  double strongest = 0;
  for (int axis = 0; axis < max_axes; ++axis)
    strongest = std::max(strongest, size[axis] > 1 ? strengths[axis] : 0);
  AxisFlags axes{};
  for (int axis = 0; axis < max_axes; ++axis)
    axes[axis] = size[axis] > 1 && strengths[axis] > near * strongest;
  return axes;
}

/// Joins neighbouring parts until each is worth its messages.
PartRanges gathered(PartRanges ranges, Offset size) {
  constexpr Index shortest_part = 16;
  constexpr double fewest_cells = 32768;
  for (int axis = 0; axis < max_axes; ++axis) {
    std::vector<Range>& parts = ranges[axis];
    const Index count = std::ssize(parts);
    Index group = 1;
    while (group < count && (volume(size) <= fewest_cells || size[axis] * group < shortest_part * count))
      group *= 2;
    for (Index first = 0; first < count; first += group) {
      const Index end = std::min(first + group, count);
      const Index hi = parts[first].second = parts[end - 1].second;
      std::fill(parts.begin() + first + 1, parts.begin() + end, Range{hi, hi});
    }
  }
  return ranges;
}

}  // namespace

bool LevelGrid::wraps(int axis) const {
  return domain.periodic[axis] && std::ranges::count_if(owned[axis], has_cells) == 1;
}

std::vector<LevelGrid> plan_levels(const Partition& partition, const Box& unknowns,
                                   std::array<double, max_axes> strengths) {
  LevelGrid level{.domain = {unknowns.size(), partition.domain.periodic}};
  for (int axis = 0; axis < max_axes; ++axis) {
    const auto cut = [&](Index part) {
      return std::clamp<Index>(partition.cut(axis, part) - unknowns.lo[axis], 0, level.domain.size[axis]);
    };
    for (Index part = 0; part < partition.parts[axis]; ++part)
      level.made[axis].emplace_back(cut(part), cut(part + 1));
  }
  level.owned = level.made;
  std::vector<LevelGrid> levels;
  while (true) {
    const AxisFlags halves = level.halves = strongest_axes(level.domain.size, strengths);
    levels.push_back(level);
    if (halves == AxisFlags{}) return levels;
    for (int axis = 0; axis < max_axes; ++axis) {
      if (!halves[axis]) continue;
      level.domain.size[axis] = ceil_div(level.domain.size[axis], 2);
      strengths[axis] /= 4;
    }
    level.made = mapped(level.owned, [&](int axis, Range range) {
      return halves[axis] ? Range{ceil_div(range.first, 2), ceil_div(range.second, 2)} : range;
    });
    level.owned = gathered(level.made, level.domain.size);
  }
}

Box box_of(const PartRanges& ranges, Offset place) {
  Box box;
  for (int axis = 0; axis < max_axes; ++axis)
    std::tie(box.lo[axis], box.hi[axis]) = ranges[axis][place[axis]];
  return box;
}

Box stored_box(const LevelGrid& level, Offset place, int dims) {
  const Box owned = box_of(level.owned, place);
  // A rank that makes no cell may still need one that another makes.
  Box box = box_of(level.made, place);
  if (!owned.empty()) box = hull(box, owned);
  for (int axis = 0; axis < dims; ++axis) box = with_range(box, axis, box.lo[axis] - 1, box.hi[axis] + 2);
  return box;
}

double likely_level_bytes(const Grid& grid, const Partition& partition, const Solve& solve) {
  std::array<double, max_axes> strengths{};
  for (int axis = 0; axis < grid.dims; ++axis)
    strengths[axis] = 1 / (grid.axes[axis].spacing * grid.axes[axis].spacing);
  double cells = 0;
  for (const LevelGrid& level : plan_levels(partition, solve.unknowns, strengths))
    cells += volume(stored_box(level, {}, grid.dims).size());
  return cells * level_arrays(solve, grid.dims) * sizeof(float);
}

LevelTransfers plan_level_transfers(const Partition& partition, int rank, int dims,
                                    std::span<const LevelGrid> from_this_on) {
  const LevelGrid& level = from_this_on[0];
  const auto transfer = [&](const PartRanges& owned, const PartRanges& wanted, int axes = max_axes) {
    return plan_transfer(partition, rank, level.domain, owned, wanted, axes);
  };
  const PartRanges with_halo = mapped(level.owned, [&](int axis, Range range) {
    return has_cells(range) && axis < dims && !level.wraps(axis) ? Range{range.first - 1, range.second + 1}
                                                                 : range;
  });
  const PartRanges whole_pairs = mapped(level.owned, [&](int axis, Range range) {
    return has_cells(range) && level.halves[axis]
               ? Range{range.first, std::min(round_up(range.second, 2), level.domain.size[axis])}
               : range;
  });
  // The wall before the first cell is kept as the link of the cell -1.
  const auto with_walls = [&](const PartRanges& ranges) {
    return mapped(ranges, [&](int axis, Range range) {
      return axis < dims && !level.domain.periodic[axis] && has_cells(range) && range.first == 0
                 ? Range{-1, range.second}
                 : range;
    });
  };
  const PartRanges for_coarsening = mapped(level.owned, [&](int axis, Range range) {
    return has_cells(range) && axis < dims ? Range{range.first - 1, range.second + 2} : range;
  });
  LevelTransfers transfers{
      .for_smoothing = transfer(level.owned, with_halo, 1),
      .for_restricting = transfer(level.owned, whole_pairs),
      .coefficients = transfer(with_walls(level.owned), for_coarsening),
      .gathered_right_side = transfer(level.made, level.owned),
      .gathered_coefficients = transfer(with_walls(level.made), with_walls(level.owned))};
  for (int axis = 0; axis < dims; ++axis) {
    const PartRanges fed = mapped(level.owned, [&](int other, Range range) {
      return other == axis ? Range{range.first - 1, range.second - 1} : range;
    });
    transfers.fed_below[axis] = transfer(fed, level.owned);
  }
  if (from_this_on.size() == 1) return transfers;

  const LevelGrid& next = from_this_on[1];
  const PartRanges parents = mapped(level.owned, [&](int axis, Range range) {
    return has_cells(range) && level.halves[axis] ? Range{range.first / 2, ceil_div(range.second, 2)} : range;
  });
  transfers.from_next = plan_transfer(partition, rank, next.domain, next.owned, parents);
  return transfers;
}

}  // namespace halocline
