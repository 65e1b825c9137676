#include "schedule/memory.hpp"

#include "schedule/levels.hpp"
#include "schedule/lists.hpp"

namespace halocline {
namespace {

/// The size of the largest subdomain with a halo.
Offset widest_box(const Partition& partition, const Extent& halo) {
  Offset size = partition.largest_subdomain() + halo.width();
  for (int axis = 0; axis < max_axes; ++axis) {
    if (!partition.domain.periodic[axis]) size[axis] = std::min(size[axis], partition.domain.size[axis]);
  }
  return size;
}

double array_bytes(const Partition& partition, Index cell_bytes, const Extent& halo, const Region& region) {
  Offset stored = widest_box(partition, both_ways(halo.reach()));
  // A row that does not begin at the grid's first cell may be padded at both ends.
  const Index first = partition.parts[0] > 1 || partition.domain.periodic[0] ? -1 : 0;
  stored[0] = aligned_layout({{first}, {stored[0], 1, 1}}, cell_bytes).row_pitch();
  double cells = 0;
  for (const Box& box : boxes_of(region, partition.domain.size)) {
    Offset size = stored;
    for (int axis = 0; axis < max_axes; ++axis) {
      const Index end = std::min(box.hi[axis], std::max(partition.domain.size[axis], stored[axis]));
      size[axis] = std::clamp<Index>(end - std::max<Index>(box.lo[axis], 0), 0, stored[axis]);
    }
    cells += volume(size);
  }
  return cells * static_cast<double>(cell_bytes);
}

BufferCount count_buffers(const Plan& plan, const std::vector<const Round*>& rounds, const Region& region) {
  // A round for diagnostics, a probe or an output keeps all the fields, and frees only what it has made
  // itself.
  Index running = std::max(plan.measure.most_made(region), plan.step_size.most_made(region));
  for (const auto* observing : {&plan.probes, &plan.quantities}) {
    for (const Round& round : *observing) running = std::max(running, round.most_made(region));
  }
  for (const auto& [version, slot] : plan.setup.exit) running += plan.setup.regions[slot] == region ? 1 : 0;
  running -= region ? 0 : plan.masks;
  for (const Round* round : rounds) {
    if (round != &plan.setup) running = std::max(running, round->buffers(region));
  }
  return {std::max(running, plan.setup.buffers(region)), running};
}

}  // namespace

double halo_cells(const Partition& partition, const Extent& halo) {
  return volume(widest_box(partition, halo)) - volume(partition.largest_subdomain());
}

void count_memory(const Program& program, Estimator& backend, Plan& plan) {
  const Partition& partition = plan.partition;
  const auto cell_bytes = static_cast<double>(bytes_of(program.precision));
  std::vector<const Round*> rounds = plan.rounds();
  for (const Round& round : plan.stepping) rounds.push_back(&round);
  double working = 0;
  for (const Round* round : rounds) {
    for (const Pass& pass : round->passes) {
      const auto stored = std::bind_front(&Round::stored_halo, round, &pass - round->passes.data());
      plan.halo = widest(plan.halo, stored(pass.halo()));
      double bytes = estimate_of(backend, pass).scratch_bytes;
      for (const ValueId input : pass.inputs)
        bytes += 2 * halo_cells(partition, stored(pass.values[input].halo)) * cell_bytes;
      working = std::max(working, bytes);
    }
  }
  const auto bytes_for = [&](const Region& region) {
    return array_bytes(partition, bytes_of(program.precision), plan.halo, region);
  };
  plan.bytes_per_rank = working + std::min<double>(bytes_for({}), io_piece_bytes) + listed_bytes(program);
  for (const Solve& solve : program.solves)
    plan.bytes_per_rank += likely_level_bytes(program.grid, partition, solve);
  plan.masks = std::ranges::count_if(
      plan.setup.exit, [&](const auto& item) { return program.versions[item.first].storage.is_mask; });
  plan.bytes_per_rank += static_cast<double>(plan.masks) * bytes_for({}) / cell_bytes;
  for (const Version& version : program.versions) {
    if (plan.buffer_counts.contains(version.region)) continue;
    const BufferCount count = plan.buffer_counts[version.region] =
        count_buffers(plan, rounds, version.region);
    plan.bytes_per_rank += static_cast<double>(count.most) * bytes_for(version.region);
  }
}

}  // namespace halocline
