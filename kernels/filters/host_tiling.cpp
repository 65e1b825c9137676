#include "kernels/filters/host_tiling.hpp"

#include <ranges>

namespace halocline::filter {
namespace {

/// The cells of a thread's planes. Those in the ring have only the halo of the last operation.
Index cells_in_use(const HostTiling& tiling) {
  Index in_ring = tiling.channels * tiling.ring_planes();
  for (std::size_t axis = 0; axis < tiling.tile.size(); ++axis) {
    if (axis != tiling.stream) in_ring *= tiling.tile[axis] + tiling.operations.back().window.size[axis] - 1;
  }
  return in_ring + 2 * cells_in(plane_shape(tiling));
}

/// Halves the axis on which that adds the least work. Starting a row costs as much as many cells.
bool halve_tile(HostTiling& tiling, bool may_cut_stream) {
  constexpr Index row_start = 160;
  const auto cost = [&](std::size_t axis) {
    if (tiling.tile[axis] == 1 || (axis == tiling.stream && !may_cut_stream)) return infinity();
    return static_cast<double>(tiling.halo[axis] +
                               (axis == tiling.last() ? row_start / tiling.channels : 0)) /
           static_cast<double>(tiling.tile[axis]);
  };
  const std::size_t best = std::ranges::min(std::views::iota(std::size_t{0}, tiling.shape.size()), {}, cost);
  // Past this, a tile is mostly halo.
  if (cost(best) > (may_cut_stream ? 0.25 : 1.5)) return false;
  tiling.tile[best] = ceil_div(tiling.tile[best], 2);
  return true;
}

}  // namespace

Shape plane_shape(const HostTiling& tiling) {
  constexpr Index line = 16;
  Shape shape = tiling.tile;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += tiling.halo[axis];
  shape[tiling.stream] = 1;
  shape.back() = round_up(shape.back() * tiling.channels, line);
  return shape;
}

Shape tile_counts(const HostTiling& tiling) {
  Shape counts(tiling.shape.size());
  std::ranges::transform(tiling.shape, tiling.tile, counts.begin(), ceil_div);
  return counts;
}

HostTiling tiling_for(Merged merged, Index cell_bytes, int threads) {
  constexpr Index most_channels = 32;
  constexpr Index cache_bytes = Index{896} << 10U;
  HostTiling tiling{std::move(merged.shape), std::move(merged.operations)};
  std::vector<int>& owners = merged.owners;
  const auto edit_axes = [&](const auto& edit) {
    edit(tiling.shape, 1);
    edit(owners, Merged::none);
    for (Operation& operation : tiling.operations) {
      edit(operation.window.first, 0);
      edit(operation.window.size, 1);
      edit(operation.modes, Mode::Nearest);
    }
  };
  if (owners.back() == Merged::none && tiling.shape.back() <= most_channels) {
    tiling.channels = tiling.shape.back();
    edit_axes([](auto& list, auto /*item*/) { list.pop_back(); });
  }
  const auto of_last = std::find(owners.begin(), owners.end() - 1, std::ssize(tiling.operations) - 1);
  if (of_last != owners.end() - 1) {
    tiling.stream = of_last - owners.begin();
  } else {
    edit_axes([](auto& list, auto item) { list.insert(list.begin(), item); });
  }
  for (std::size_t axis = 0; axis < owners.size(); ++axis) {
    const Operation& owner = tiling.operations[std::max(owners[axis], 0)];
    tiling.first.push_back(owner.window.first[axis]);
    tiling.halo.push_back(owner.window.size[axis] - 1);
    tiling.modes.push_back(owner.modes[axis]);
  }
  tiling.tile = tiling.shape;
  while (cells_in_use(tiling) * cell_bytes > cache_bytes && halve_tile(tiling, false)) {
  }
  constexpr Index least_cells = 1 << 15;
  while (threads > 1 && cells_in(tile_counts(tiling)) < Index{4} * threads &&
         cells_in(tiling.tile) * tiling.channels > least_cells && halve_tile(tiling, true)) {
  }
  return tiling;
}

}  // namespace halocline::filter
