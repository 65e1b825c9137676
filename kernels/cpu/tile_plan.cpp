#include "kernels/cpu/tile_plan.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "kernels/cpu/sweeps.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

constexpr Index line_bytes = cache_line;

/// What a tile's live planes may take. Where stages overlap, tiles of planes gain from height. Unless the
/// next cache is quick, the core's own must also have room for the planes that come and go.
Index usual_cache_bytes(const Pass& pass, Offset subdomain, CoreCache cache) {
  const bool overlaps = subdomain[1] > 1 && pass.tasks.size() > 1;
  if (cache.has_quick_next)
    return std::clamp<Index>(cache.bytes * 3 / 4, 512 << 10, 1024 << 10) * (overlaps ? 2 : 1);
  return std::clamp<Index>(cache.bytes, 1 << 20, 4 << 20) * (overlaps ? 4 : 3) / 8;
}

/// The length of the fewest equal parts that are at most `most` long.
Index even_part(Index length, Index most) { return ceil_div(length, ceil_div(length, most)); }

/// Whether the oldest plane of a task's input is dead at each cell, once the task has computed that cell.
bool frees_oldest_plane(const CpuTilePlan& plan, const Task& task, std::size_t input, int dims) {
  const ValueId value = task.reads[input];
  const Window& window = plan.front.windows[value];
  const Index oldest = plan.front.lag_of(task) - window.lag - window.planes + 1;
  const auto reads_beside = [&](Offset tap) {
    return upright(tap, dims)[2] == oldest && upright(tap, dims) != along(2, oldest);
  };
  // Beyond the last face, a local reads images that are older than the window.
  const auto needs_it = [&](const Task& other) {
    return (&other > &task || other.around != Extent{}) && std::ranges::count(other.reads, value) > 0;
  };
  return task.stage->stores() && !may_run_from_table(*task.stage) &&
         std::ranges::count(task.reads, value) == 1 &&
         std::ranges::none_of(task.stage->inputs[input].taps, reads_beside) &&
         std::ranges::none_of(plan.pass.tasks, needs_it);
}

/// Gives each value a ring, with its extent and slots, but not yet its place.
void form_rings(CpuTilePlan& plan, int dims) {
  const Pass& pass = plan.pass;
  auto& rings = plan.rings = IdVector<ValueId, CpuTilePlan::Ring>(pass.values.size());
  for (const ValueId input : pass.inputs) rings[input].extent = upright(pass.values[input].halo, dims);
  for (const Task& task : pass.tasks) {
    for (const ValueId value : task.reads) rings[value].bypassed = false;
    for (const ValueId value : task.writes) {
      rings[value] = {
          .extent = upright(task.halo + task.around, dims),
          .bypassed = pass.values[value].array >= 0 && !pass.values[value].region && task.halo == Extent{}};
    }
  }
  for (const ValueId value : pass.values.ids()) {
    rings[value].owner = value;
    rings[value].slots = plan.front.windows[value].planes;
  }
  for (const Task& task : pass.tasks) {
    std::size_t input = 0;
    for (const ValueId value : task.writes) {
      if (rings[value].bypassed) continue;
      while (input < task.reads.size() && !frees_oldest_plane(plan, task, input, dims)) ++input;
      if (input == task.reads.size()) break;
      const ValueId freed = task.reads[input++];
      rings[value].owner = rings[freed].owner;
      rings[value].behind = rings[freed].behind + plan.front.windows[freed].planes - 1;
      CpuTilePlan::Ring& whole = rings[rings[value].owner];
      whole.slots = rings[value].behind + rings[value].slots;
      whole.extent = widest(whole.extent, rings[value].extent);
    }
  }
}

Offset choose_tile(const CpuTilePlan& plan, Offset subdomain, const CpuSetting& setting) {
  const Pass& pass = plan.pass;
  const Offset overlap = plan.overlap;
  const Index cell_bytes = plan.cell_bytes;
  const TileRequest& request = setting.request;
  const Index cache_bytes =
      request.cache > 0 ? Index{request.cache} << 10U : usual_cache_bytes(pass, subdomain, setting.cache);
  Index planes = 0;
  for (const ValueId value : pass.values.ids())
    planes += plan.rings[value].owner == value ? plan.rings[value].slots : 0;
  const Index cells = cache_bytes / cell_bytes / std::max<Index>(planes, 1);
  const Index longest_row = request.width > 0 ? request.width : (subdomain[1] > 1 ? 4096 : 8192) / cell_bytes;
  const Index width = even_part(
      subdomain[0], std::clamp<Index>(cells - overlap[0], std::min<Index>(256, longest_row), longest_row));
  // A tile that would be much overlap does better to grow, within reason, into the next cache.
  const Index rows = cells / (width + overlap[0]);
  const bool grows = request.cache == 0 && setting.cache.has_quick_next;
  const Index height = std::clamp(grows ? 4 * overlap[1] : 0, rows - overlap[1], 3 * rows - overlap[1]);
  return {width, even_part(subdomain[1], std::max<Index>(height, 8)), subdomain[2]};
}

void lay_out_scratch(CpuTilePlan& plan, int dims) {
  const Pass& pass = plan.pass;
  const Index cell_bytes = plan.cell_bytes;
  Index spares = 0;
  for (const Task& task : pass.tasks) {
    const auto for_ghosts = std::ranges::count_if(
        planes_of(*task.stage, dims), [&](const Tap& plane) { return needs_spare_plane(task, plane); });
    spares = std::max<Index>(spares, for_ghosts + (pass.reduces() ? std::ssize(task.stage->results) : 0));
  }
  plan.spare_bytes = round_up(plan.tile[0] * plan.tile[1] * bytes_of(Precision::F64), line_bytes);
  for (const ValueId value : pass.values.ids()) {
    CpuTilePlan::Ring& ring = plan.rings[value];
    if (ring.owner != value) continue;
    // The tile starts a cache line.
    for (Offset* side : {&ring.extent.below, &ring.extent.above})
      (*side)[0] = round_up((*side)[0], line_bytes / cell_bytes);
    const Offset size = plan.tile + ring.extent.width();
    ring.pitch = round_up(size[0], line_bytes / cell_bytes);
    // An odd number of lines, so that planes do not compete for the same cache sets.
    ring.plane_bytes = round_up(ring.pitch * size[1] * cell_bytes, 2 * line_bytes) + line_bytes;
    ring.start = plan.spare_start;
    if (!ring.bypassed) plan.spare_start += ring.plane_bytes * ring.slots;
    plan.spare_bytes = std::max(plan.spare_bytes, ring.plane_bytes);
  }
  for (CpuTilePlan::Ring& ring : plan.rings) {
    const int behind = ring.behind;
    ring = CpuTilePlan::Ring(plan.rings[ring.owner]);
    ring.behind = behind;
  }
  plan.scratch_bytes = plan.spare_start + (spares + 1) * plan.spare_bytes;
}

Terms work_for_cell(const CpuTilePlan& plan, int dims, Offset tile, const CpuSetting& setting) {
  const Pass& pass = plan.pass;
  const auto overlap = [&](const Extent& halo) {
    const Extent turned = upright(halo, dims);
    Offset size = plan.domain.with_halo({{}, tile}, turned).size();
    for (int axis = 0; axis < max_axes; ++axis) {
      if (tile[axis] < plan.domain.size[axis]) size[axis] = tile[axis] + turned.width()[axis];
    }
    return volume(size) / volume(tile);
  };
  const auto bytes = static_cast<double>(plan.cell_bytes);
  const double cache_bytes = 1.5 * static_cast<double>(usual_cache_bytes(pass, plan.tile, setting.cache));
  Terms work{.fetched_bytes = bytes * static_cast<double>(pass.inputs.size()),
             .stored_bytes = bytes * static_cast<double>(pass.outputs.size()),
             .cache_overflow = std::log2(std::max(1.0, static_cast<double>(plan.spare_start) / cache_bytes))};
  for (const ValueId output : pass.outputs) {
    // What takes the place of an input is in the cache already. What is copied from a ring has to be read
    // first.
    if (pass.values[output].replaces != ValueId{}) {
      work.stored_bytes -= bytes / 2;
    } else if (!plan.rings[output].bypassed) {
      work.fetched_bytes += bytes;
    }
  }
  for (const Task& task : pass.tasks) {
    const double computed = bytes * overlap(task.halo + task.around);
    if (task.stage->is_sparse()) {
      work.near_bytes += 2 * computed * static_cast<double>(task.writes.size());
      continue;
    }
    work.arithmetic += computed * task.stage->cost;
    work.near_bytes += computed * static_cast<double>(task.stage->taps() + task.stage->results.size());
  }
  for (const ValueId input : pass.inputs)
    work.refetched_bytes += bytes * (overlap(pass.values[input].halo) - 1);
  return work;
}

/// Cuts a tile's length so that a box has a multiple of the threads, unless the pieces would be too small to
/// pay for waking them.
Offset shared_out(Offset tile, Offset size, int threads) {
  constexpr Index least_cells = 8192;
  const Index across = ceil_div(size[0], tile[0]) * ceil_div(size[1], tile[1]);
  const Index pieces =
      std::min(threads / std::gcd<Index>(across, threads), ceil_div(Index{8} * threads, across));
  tile[2] = std::min(size[2], std::max(ceil_div(size[2], pieces), least_cells / (tile[0] * tile[1])));
  return tile;
}

/// Where tiles are few, a lower one may share out among the threads with less overlap.
Offset tile_for(const CpuTilePlan& plan, Offset size, int threads) {
  const Offset tallest{even_part(size[0], plan.tile[0]), even_part(size[1], plan.tile[1]), size[2]};
  const auto count = [&](Offset tile) {
    return ceil_div(size[0], tile[0]) * ceil_div(size[1], tile[1]) * ceil_div(size[2], tile[2]);
  };
  if (count(tallest) >= Index{8} * threads) return tallest;
  // The mean stage has half of the overlap.
  const auto time = [&](Offset tile) {
    return static_cast<double>(ceil_div(count(tile), threads)) * volume(tile + tile + plan.overlap);
  };
  Offset best = shared_out(tallest, size, threads);
  for (Index rows = ceil_div(size[1], tallest[1]) + 1; 2 * size[1] > rows * tallest[1]; ++rows) {
    const Offset lower = shared_out({tallest[0], ceil_div(size[1], rows), size[2]}, size, threads);
    if (time(lower) < time(best)) best = lower;
  }
  return best;
}

}  // namespace

CpuTilePlan plan_cpu_tiles(const Program& program, const Pass& pass, const CpuSetting& setting) {
  const auto& [subdomain, threads, cache, request] = setting;
  const int dims = program.grid.dims;
  const Index cell_bytes = bytes_of(program.precision);
  CpuTilePlan plan{.pass = pass,
                   .domain = upright_domain(program.grid, dims),
                   .cell_bytes = cell_bytes,
                   .front = plan_wavefront(pass, dims, true),
                   .overlap = upright(pass.halo().width(), dims)};
  form_rings(plan, dims);
  plan.tile = choose_tile(plan, upright(subdomain, dims), setting);
  plan.streams_outputs = volume(subdomain) * static_cast<double>(cell_bytes * pass.arrays()) > 0x1p26;
  lay_out_scratch(plan, dims);
  const Offset tile = tile_for(plan, upright(subdomain, dims), threads);
  const auto scratch = static_cast<double>(plan.scratch_bytes);
  const Terms work = work_for_cell(plan, dims, tile, setting);
  plan.estimate = {.cost = cpu_costs.nanoseconds(work),
                   .work = work,
                   .rim = widest(pass.halo().reach(), {512, 0, 0}),
                   .scratch_bytes = scratch * threads,
                   .summary = fmt::format("tiles of {}, {} of cache a thread",
                                          format_axes(upright(tile, dims), dims), format_bytes(scratch))};
  return plan;
}

std::vector<Box> cut_into_tiles(const CpuTilePlan& plan, const Box& box, int threads) {
  return tiles(box, tile_for(plan, box.size(), threads));
}

}  // namespace halocline
