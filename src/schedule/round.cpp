#include "schedule/round.hpp"

#include <bit>
#include <ranges>
#include <set>
#include "schedule/unroll.hpp"

namespace halocline {
namespace {

/// The step's stages for one kernel, where a source is one stage.
std::vector<const Stage*> dense_stages(const Program& program) {
  std::vector<const Stage*> stages;
  for (const Stage& stage : program.step.stages) {
    const bool is_joined = !program.dense_sources.empty();
    if (stage.kind == StageKind::Sample && is_joined) continue;
    stages.push_back(stage.kind == StageKind::Inject && is_joined
                         ? &program.dense_sources.at(stage.results[0].list())
                         : &stage);
  }
  return stages;
}

/// Sums extents backwards along the dependencies.
void find_halos(Pass& pass) {
  for (Task& task : std::views::reverse(pass.tasks)) {
    for (const ValueId value : task.writes) task.halo = widest(task.halo, pass.values[value].halo);
    for (std::size_t k = 0; k < task.reads.size(); ++k) {
      Value& value = pass.values[task.reads[k]];
      value.halo = widest(value.halo, task.halo + task.extents[k]);
      value.read = widest(value.read, task.extents[k]);
    }
  }
}

/// A bit for each axis on which the offset is not 0.
unsigned axes_of(Offset offset) {
  return (offset[0] != 0 ? 1U : 0U) | (offset[1] != 0 ? 2U : 0U) | (offset[2] != 0 ? 4U : 0U);
}

/// Follows, backwards too, the sets of axes on which a cell that is needed may lie outside the subdomain.
void find_halo_axes(Pass& pass) {
  IdVector<ValueId, std::set<unsigned>> needed(pass.values.size());
  for (const Task& task : std::views::reverse(pass.tasks)) {
    std::set<unsigned> computed{0};
    for (const ValueId value : task.writes) computed.insert(needed[value].begin(), needed[value].end());
    for (std::size_t k = 0; k < task.reads.size(); ++k) {
      for (const Offset& tap : task.stage->inputs[k].taps) {
        // A listed cell may lie beyond a face, so the extent says more than the taps.
        const unsigned moved = axes_of(task.stage->is_sparse() ? task.extents[k].reach() : tap);
        for (const unsigned axes : computed) needed[task.reads[k]].insert(axes | moved);
      }
    }
  }
  for (const ValueId value : pass.values.ids()) {
    for (const unsigned axes : needed[value])
      pass.values[value].halo_axes = std::max(pass.values[value].halo_axes, std::popcount(axes));
  }
}

/// The task that makes a value, and those whose results go into it at the same cell. Any kernel has done
/// these for a cell by the time that it stores the cell.
std::set<const Task*> pointwise_makers(const Pass& pass, ValueId made) {
  std::set<ValueId> values{made};
  std::set<const Task*> tasks;
  for (const Task& task : std::views::reverse(pass.tasks)) {
    if (std::ranges::none_of(task.writes, [&](ValueId value) { return values.contains(value); })) continue;
    tasks.insert(&task);
    for (std::size_t k = 0; k < task.reads.size(); ++k) {
      if (task.extents[k] == Extent{}) values.insert(task.reads[k]);
    }
  }
  return tasks;
}

/// An input of the same field, such as `u[t-1]` in a leapfrog step, may be updated in place.
void find_updates_in_place(Pass& pass) {
  std::set<ValueId> spent;
  for (const ValueId input : pass.inputs) {
    const Value& value = pass.values[input];
    if (value.halo == Extent{} && std::ranges::count(pass.last_reads, value.slot) > 0 &&
        std::ranges::count(pass.values, value.slot, &Value::slot) == 1)
      spent.insert(input);
  }
  for (const ValueId output : pass.outputs) {
    Value& made = pass.values[output];
    const auto found = std::ranges::find_if(spent, [&](ValueId input) {
      if (pass.values[input].field != made.field || pass.values[input].region != made.region) return false;
      const std::set<const Task*> makers = pointwise_makers(pass, output);
      return std::ranges::all_of(pass.tasks, [&](const Task& task) {
        return makers.contains(&task) || std::ranges::count(task.reads, input) == 0;
      });
    });
    if (found != spent.end()) made.replaces = spent.extract(found).value();
  }
}

/// What a loop needs in every round is last read at its `Again`.
void release_after_loop(const Unrolled& unrolled, std::ptrdiff_t again, Pass& pass) {
  for (const Slot slot : unrolled.slots.ids()) {
    if (unrolled.last_read[slot] == again && std::ranges::count(pass.last_reads, slot) == 0)
      pass.last_reads.push_back(slot);
  }
}

Pass make_pass(const Unrolled& unrolled, std::ptrdiff_t first, std::ptrdiff_t end) {
  Pass pass;
  // By slot, and by the steps that its time has moved on.
  std::map<std::pair<Slot, double>, ValueId> values;
  const auto add_value = [&](Slot slot, double later) {
    Value value = unrolled.slots[slot];
    value.time += later;
    return values[{slot, later}] = pass.values.add(value);
  };
  for (const LooseTask& loose : std::span(unrolled.tasks).subspan(first, end - first)) {
    Task& task = pass.tasks.emplace_back(Task{
        .stage = loose.stage, .step = loose.step, .extents = loose.extents, .handovers = loose.handovers});
    for (const Slot read : loose.reads) {
      const double later = unrolled.with_moving_ghosts.contains(read) ? task.step + task.stage->time : 0;
      if (!values.contains({read, later})) {
        pass.inputs.push_back(add_value(read, later));
        if (unrolled.last_read[read] < end && std::ranges::count(pass.last_reads, read) == 0)
          pass.last_reads.push_back(read);
      }
      task.reads.push_back(values[{read, later}]);
    }
    for (const Slot write : loose.writes) {
      task.writes.push_back(add_value(write, 0));
      if (unrolled.last_read[write] >= end) pass.outputs.push_back(task.writes.back());
    }
  }
  if (!unrolled.tasks.empty() && unrolled.tasks[first].stage->is(Mark::Again))
    release_after_loop(unrolled, first, pass);
  int array = 0;
  for (const auto* list : {&pass.inputs, &pass.outputs}) {
    for (const ValueId value : *list) pass.values[value].array = array++;
  }
  find_halos(pass);
  find_halo_axes(pass);
  if (pass.tasks.empty() || pass.first_stage().control() == nullptr) find_updates_in_place(pass);
  return pass;
}

Round cut(Unrolled unrolled, const JoinTest& should_join) {
  std::vector<Pass>& passes = unrolled.round.passes;
  for (std::ptrdiff_t next = 0; next < std::ssize(unrolled.tasks); ++next) {
    Pass single = make_pass(unrolled, next, next + 1);
    if (should_join && !passes.empty() && passes.back().first_stage().stores() &&
        single.first_stage().stores()) {
      Pass joined = make_pass(unrolled, next - std::ssize(passes.back().tasks), next + 1);
      if (should_join(passes.back(), single, joined)) {
        passes.back() = std::move(joined);
        continue;
      }
    }
    passes.push_back(std::move(single));
  }
  return std::move(unrolled.round);
}

}  // namespace

Extent Pass::halo() const {
  Extent halo;
  for (const Value& value : values) halo = widest(halo, value.halo);
  return halo;
}

bool Pass::has_regions() const {
  return std::ranges::any_of(values, [](const Value& value) { return value.region.has_value(); });
}

std::vector<ListId> Pass::lists() const {
  std::set<ListId> all;
  for (const Task& task : tasks) {
    if (first_stage().stores() && !task.stage->stores()) all.insert(task.stage->results.back().list());
  }
  return {all.begin(), all.end()};
}

Extent Round::stored_halo(std::size_t pass, Extent halo) const {
  return wraps.empty() ? halo : without_axes(halo, wraps[pass]);
}

Index Round::buffers(const Region& region) const {
  const auto is_there = [&](Slot slot) { return regions[slot] == region; };
  Index in_use = std::ranges::count_if(std::views::values(entry), is_there) - (region ? 0 : masks);
  Index most = in_use;
  for (const Pass& pass : passes) {
    in_use += std::ranges::count_if(pass.outputs, is_there,
                                    [&](ValueId output) { return pass.values[output].slot; });
    most = std::max(most, in_use - std::ranges::count_if(pass.values, [&](const Value& value) {
                            return value.replaces != ValueId{} && is_there(value.slot);
                          }));
    in_use -= std::ranges::count_if(pass.last_reads, is_there);
  }
  return most;
}

Index Round::most_made(const Region& region) const {
  std::set<Slot> made;
  Index most = 0;
  for (const Pass& pass : passes) {
    for (const ValueId output : pass.outputs) {
      if (pass.values[output].region == region) made.insert(pass.values[output].slot);
    }
    most = std::max<Index>(most, std::ssize(made));
    for (const Slot slot : pass.last_reads) made.erase(slot);
  }
  return most;
}

std::vector<Extent> Round::overlaps() const {
  IdVector<Slot, Extent> needed(regions.size());
  std::vector<Extent> all(passes.size());
  for (Index k = std::ssize(passes) - 1; k >= 0; --k) {
    const Pass& pass = passes[k];
    for (const ValueId output : pass.outputs) all[k] = widest(all[k], needed[pass.values[output].slot]);
    for (const ValueId input : pass.inputs) {
      Extent& halo = needed[pass.values[input].slot];
      halo = widest(halo, all[k] + pass.values[input].halo);
    }
  }
  return all;
}

Round single_round(const Program& program, const Sequence& sequence, const JoinTest& should_join) {
  std::vector<const Stage*> stages;
  stages.reserve(sequence.stages.size());
  for (const Stage& stage : sequence.stages) stages.push_back(&stage);
  return cut(unroll(program, stages, sequence.carries, 1, {}), should_join);
}

bool can_fuse_steps(const Program& program) {
  const Pass pass = fused_steps(program, 1).passes[0];
  return !pass.tasks.empty() && pass.first_stage().stores() &&
         std::ranges::all_of(pass.tasks, [](const Task& task) { return !task.writes.empty(); });
}

Round fused_steps(const Program& program, int steps, const std::vector<const Probe*>& probes) {
  Unrolled unrolled = unroll(program, dense_stages(program), program.step.carries, steps, probes);
  unrolled.round.passes.push_back(make_pass(unrolled, 0, std::ssize(unrolled.tasks)));
  return std::move(unrolled.round);
}

}  // namespace halocline
