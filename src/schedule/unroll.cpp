#include "schedule/unroll.hpp"

#include <ranges>

namespace halocline {
namespace {

void drop_dead_tasks(Unrolled& unrolled) {
  std::set<Slot> live;
  for (const auto& [version, slot] : unrolled.round.exit) live.insert(slot);
  std::vector<LooseTask> kept;
  for (const LooseTask& task : std::views::reverse(unrolled.tasks)) {
    if (task.stage->stores() &&
        std::ranges::none_of(task.writes, [&](Slot slot) { return live.contains(slot); })) {
      continue;
    }
    live.insert(task.reads.begin(), task.reads.end());
    kept.push_back(task);
  }
  unrolled.tasks.assign(kept.rbegin(), kept.rend());
  std::erase_if(unrolled.round.entry, [&](const auto& item) { return !live.contains(item.second); });

  while (unrolled.last_read.size() < unrolled.slots.size()) unrolled.last_read.add(-1);
  for (std::ptrdiff_t index = 0; index < std::ssize(unrolled.tasks); ++index) {
    for (const Slot slot : unrolled.tasks[index].reads) unrolled.last_read[slot] = index;
  }
  for (const auto& [version, slot] : unrolled.round.exit) {
    unrolled.last_read[slot] = std::ssize(unrolled.tasks);
  }
}

/// What a loop reads from before it is needed until its end, unless each round replaces it.
void keep_through_loops(Unrolled& unrolled) {
  std::vector<std::ptrdiff_t> starts;
  std::map<Slot, std::ptrdiff_t> made_at;
  for (std::ptrdiff_t index = 0; index < std::ssize(unrolled.tasks); ++index) {
    const LooseTask& task = unrolled.tasks[index];
    for (const Slot slot : task.writes) made_at[slot] = index;
    if (task.stage->is(Mark::Loop)) starts.push_back(index);
    unrolled.round.has_loops = unrolled.round.has_loops || !starts.empty();
    if (!task.stage->is(Mark::Again)) continue;
    for (const Slot slot : unrolled.slots.ids()) {
      std::ptrdiff_t& last = unrolled.last_read[slot];
      const bool is_older = !made_at.contains(slot) || made_at.at(slot) < starts.back();
      if (is_older && last > starts.back() && std::ranges::count(task.handovers, slot, &Handover::to) == 0)
        last = std::max(last, index);
    }
    starts.pop_back();
  }
}

void find_moving_ghosts(const Program& program, Unrolled& unrolled) {
  for (const LooseTask& task : unrolled.tasks) {
    for (std::size_t k = 0; k < task.reads.size(); ++k) {
      const StageInput& input = task.stage->inputs[k];
      if (input.extent != Extent{} && has_moving_ghosts(program, program.field_of(input.version)))
        unrolled.with_moving_ghosts.insert(task.reads[k]);
    }
  }
}

}  // namespace

Unrolled unroll(const Program& program, const std::vector<const Stage*>& stages,
                const std::vector<Carry>& carries, int steps, const std::vector<const Probe*>& probes) {
  Unrolled unrolled{.round = {.steps = steps}};
  std::map<VersionId, Slot> held;
  const auto write = [&](VersionId version, int step) {
    const Slot slot = unrolled.slots.next_id();
    const auto& [field, time, region, storage] = program.versions[version];
    unrolled.round.regions.add(region);
    unrolled.slots.add(
        {.slot = slot, .field = field, .region = region, .storage = storage, .time = step + time});
    return held[version] = slot;
  };
  const auto read = [&](VersionId version) {
    if (!held.contains(version)) unrolled.round.entry[version] = write(version, 0);
    return held[version];
  };
  const auto add_task = [&](const Stage& stage, int step) {
    LooseTask task{.stage = &stage, .step = step};
    // What leaves a loop is taken at its head, so it may be used up in its tail.
    for (const StageInput& input : stage.is(Mark::Leave) ? std::vector<StageInput>{} : stage.inputs) {
      task.reads.push_back(read(input.version));
      task.extents.push_back(extent_with_images(program, input));
    }
    for (const Result& result : stage.results) {
      if (!std::holds_alternative<VersionId>(result.target)) continue;
      if (!stage.is(Mark::Again)) task.writes.push_back(write(result.version(), step));
      if ((stage.is(Mark::Again) || stage.is(Mark::Leave)) && held.contains(result.version()))
        task.handovers.push_back({held.at(result.version()), held.at(program.graph[result.node].version())});
    }
    unrolled.tasks.push_back(std::move(task));
  };
  for (int step = 0; step < steps; ++step) {
    for (const Stage* stage : stages) add_task(*stage, step);
    std::map<VersionId, Slot> carried;
    for (const auto& [to, from] : carries) carried[to] = read(from);
    held = std::move(carried);
    for (const Probe* probe : probes) add_task(probe->sampling.stages[0], step + 1);
  }
  unrolled.round.exit = held;
  find_moving_ghosts(program, unrolled);
  drop_dead_tasks(unrolled);
  keep_through_loops(unrolled);
  for (const auto& [version, slot] : unrolled.round.entry)
    unrolled.round.masks += unrolled.slots[slot].storage.is_mask ? 1 : 0;
  return unrolled;
}

}  // namespace halocline
