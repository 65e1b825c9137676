// Lays a pass out in the registers and shared memory of the time-blocked skeleton.
#include "kernels/cuda/plan/blocked_plan.hpp"

#include <numeric>
#include <utility>

#include "transforms/edges.hpp"
#include "transforms/partials.hpp"

namespace halocline {
namespace {

void add_forms(DesignContext& context, const Stage& stage, int axes) {
  if (context.forms.contains(&stage)) return;
  context.forms[&stage] = {away_from_edges(context.graph, stage),
                           with_rules_inlined(context.graph, context.program, stage, axes)};
}

/// Returns whether any stage has partial results.
bool carry_partials(DesignContext& context, Pass& pass) {
  const Program& program = context.program;
  const std::size_t plain_values = pass.values.size();
  for (Task& task : pass.tasks) {
    if (!context.with_partials.contains(task.stage))
      context.with_partials[task.stage] = with_partial_results(context.graph, program, *task.stage);
    std::optional<Stage>& retimed = context.with_partials.at(task.stage);
    // A copy has forms of its own, which leave out the faces along z.
    if (!retimed) retimed = *task.stage;
    task.stage = &*retimed;
    add_forms(context, *task.stage, program.grid.dims - 1);
    while (task.writes.size() < task.stage->results.size()) {
      task.reads.push_back(pass.values.add({}));
      task.writes.push_back(task.reads.back());
    }
  }
  return pass.values.size() > plain_values;
}

/// The version that each of a round's values is, by `slots`; `no_version` if not just one.
std::vector<VersionId> versions_of(const Round& round, const std::vector<ValueId>& values,
                                   const std::map<VersionId, Slot>& slots) {
  std::vector<VersionId> versions(values.size());
  std::ranges::transform(values, versions.begin(), [&](ValueId value) {
    const auto holds = [&](const auto& item) { return item.second == round.passes[0].values[value].slot; };
    return std::ranges::count_if(slots, holds) == 1 ? std::ranges::find_if(slots, holds)->first : no_version;
  });
  return versions;
}

/// Cuts a pass of several steps into equal segments. Returns whether each segment reads just what the one
/// before it makes, and coefficients.
bool split_among_warps(const Program& program, int segments, Pipeline& pipeline) {
  const int steps = pipeline.pass.tasks.back().step + 1;
  if (steps % segments != 0) return false;
  const Round whole = fused_steps(program, steps);
  const Round segment = fused_steps(program, steps / segments);
  const Pass& pass = segment.passes[0];
  const std::vector<VersionId> inputs = versions_of(segment, pass.inputs, segment.entry);
  const std::vector<VersionId> outputs = versions_of(segment, pass.outputs, segment.exit);
  if (inputs.size() != segment.entry.size() ||
      inputs != versions_of(whole, whole.passes[0].inputs, whole.entry) ||
      outputs != versions_of(whole, whole.passes[0].outputs, whole.exit))
    return false;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (const auto made = std::ranges::find(outputs, inputs[k]); made != outputs.end()) {
      pipeline.handed_on[pass.outputs[made - outputs.begin()]] = pass.inputs[k];
    } else if (!segment.exit.contains(inputs[k]) ||
               segment.exit.at(inputs[k]) != segment.entry.at(inputs[k])) {
      return false;
    }
  }
  pipeline.pass = pass;
  pipeline.segments = segments;
  return pipeline.handed_on.size() == outputs.size();
}

/// Places the inputs' and outputs' queues as loaders.cuh wants them, and returns the rows that they take.
int place_queues(BlockedPlan& plan) {
  const Pipeline& pipeline = *plan.pipeline;
  int& slots = plan.shape.prefetch;
  int rows = 0;
  const auto place = [&](ValueId value, int count) {
    plan.held[value].queue_at = std::exchange(rows, rows + count);
  };
  if (pipeline.dims == 3) {
    for (const ValueId input : pipeline.pass.inputs) place(input, slots * plan.shape.rows);
    return rows;
  }
  for (const ValueId output : pipeline.pass.outputs) slots = std::max(slots, pipeline.delay(output) + 1);
  slots = std::max(slots, 2);
  for (const ValueId input : pipeline.pass.inputs)
    place(input, slots + (pipeline.is_handed_on(input) ? pipeline.segments * slots
                                                       : (pipeline.segments - 1) * pipeline.segment_lag()));
  for (const ValueId output : pipeline.pass.outputs) {
    if (pipeline.segments == 1) place(output, slots);
  }
  for (const auto& [output, input] : pipeline.handed_on)
    plan.held[output].queue_at = plan.held[input].queue_at + slots;
  return rows;
}

/// The queues come first in shared memory, then each value's ring, and then a cluster's mailboxes. Returns
/// whether every row that is shared can wait a turn, and goes no further than the next band.
bool place_values(const DesignContext& context, BlockedPlan& plan) {
  const Pass& pass = plan.pipeline->pass;
  const TileShape& shape = plan.shape;
  const Index band_bytes = bytes_of(context.program.precision) * shape.cells * shape.lanes;
  // Another block may be a turn ahead, and a ring has room for its band at each end.
  const int guests = plan.cluster() > 1 ? 1 : 0;
  bool can_post = true;
  plan.held = IdVector<ValueId, HeldValue>(pass.values.size());
  plan.shared_bytes = band_bytes * plan.bands() * place_queues(plan);
  IdVector<ValueId, std::set<int>> ages(pass.values.size());
  for (const Task& task : pass.tasks) {
    for (int input = 0; input < std::ssize(task.reads); ++input) {
      ages[task.reads[input]].merge(shared_ages(context, *plan.pipeline, task, input));
    }
  }
  for (const ValueId value : pass.values.ids()) {
    HeldValue& held = plan.held[value];
    held.first = plan.planes;
    plan.planes += plan.pipeline->front.windows[value].planes;
    if (!ages[value].empty()) {
      // A turn before it is read, so that the turn's last barrier serves.
      held.shared_age = std::max(*ages[value].begin() - 1, 0);
      held.slots = *ages[value].rbegin() - held.shared_age + 1 + guests;
      held.reach = static_cast<int>(upright(pass.values[value].read.reach(), plan.pipeline->dims)[1]);
      held.shared_at = plan.shared_bytes;
      plan.shared_bytes +=
          band_bytes * (plan.bands() + 2 * guests) * held.slots * std::min(shape.rows, 2 * held.reach);
      plan.mail_bytes += band_bytes * held.reach;
      can_post = can_post && *ages[value].begin() > 0 && held.reach <= shape.rows;
    }
  }
  constexpr Index mailboxes_bytes = 32;
  plan.mailboxes_at = std::exchange(plan.shared_bytes, plan.shared_bytes + guests * mailboxes_bytes);
  return can_post && plan.mail_bytes > 0;
}

/// Clusters came with Hopper. The two ends of a block must be whole warps of their own.
bool suits_a_cluster(const DesignContext& context, const BlockedPlan& plan) {
  const TileShape& shape = plan.shape;
  return context.setting.limits.architecture >= 90 && !context.shuns_clusters &&
         shape.scheme == Scheme::Planes && plan.bands() > 1 && shape.lanes == cuda::warp_size &&
         shape.cells * bytes_of(context.program.precision) >= 8;
}

}  // namespace

std::shared_ptr<const Pipeline> make_pipeline(DesignContext& context, const Pass& pass, Scheme scheme,
                                              int segments) {
  const int dims = context.program.grid.dims;
  Pipeline pipeline{.pass = pass, .scheme = scheme, .dims = scheme == Scheme::Flat ? 3 : dims};
  pipeline.halo = upright(pass.halo(), pipeline.dims);
  if (segments > 1 && !split_among_warps(context.program, segments, pipeline)) return nullptr;
  for (const Task& task : pipeline.pass.tasks) add_forms(context, *task.stage, dims);
  if (scheme == Scheme::Partials && !carry_partials(context, pipeline.pass)) return nullptr;
  pipeline.front = plan_wavefront(pipeline.pass, pipeline.dims, scheme == Scheme::Planes);
  return std::make_shared<const Pipeline>(std::move(pipeline));
}

std::optional<BlockedPlan> lay_out_tile(const DesignContext& context,
                                        std::shared_ptr<const Pipeline> pipeline, const TileShape& shape) {
  const Index piece = std::min(shape.cells, cells_in_piece(context.program.precision));
  BlockedPlan plan{.shape = shape, .halo = pipeline->halo};
  plan.pipeline = std::move(pipeline);
  for (Offset* side : {&plan.halo.below, &plan.halo.above}) (*side)[0] = round_up((*side)[0], piece);
  plan.own = plan.whole() - Offset{plan.halo.width()[0], plan.halo.width()[1], 0};
  if (plan.own[0] <= 0 || plan.own[1] <= 0) return std::nullopt;
  plan.period = {std::gcd<Index>(plan.own[0], shape.cells), std::gcd<Index>(plan.own[1], shape.rows), 1};
  const bool can_post = place_values(context, plan);
  if (plan.cluster() > 1 && !(can_post && suits_a_cluster(context, plan))) return std::nullopt;
  return plan;
}

std::set<int> shared_ages(const DesignContext& context, const Pipeline& pipeline, const Task& task,
                          int input) {
  const StageForms& forms = context.forms.at(task.stage);
  const Wavefront& front = pipeline.front;
  std::set<int> ages;
  for (const Stage* form : {&forms.inner, &forms.edge}) {
    for (const Tap& tap : taps_of_form(*task.stage, *form, pipeline.dims)) {
      if (tap.input != input || tap.offset[1] == 0) continue;
      ages.insert(front.lag_of(task) - static_cast<int>(tap.offset[2]) -
                  front.windows[task.reads[input]].lag);
    }
  }
  return ages;
}

}  // namespace halocline
