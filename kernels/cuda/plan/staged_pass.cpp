// Works out what the staged skeleton does for a pass, whatever its tile.
#include "kernels/cuda/plan/staged_plan.hpp"
#include "kernels/wavefront.hpp"
#include "transforms/edges.hpp"
#include "transforms/symmetry.hpp"

namespace halocline {
namespace {

/// An input with a region has no ring, so it can be read only at the cell. Its parts are indexed in 32 bits.
bool suits_regions(const DesignContext& context, const Pass& pass) {
  const Offset stored = context.setting.subdomain + pass.halo().width() + Offset{64, 0, 0};
  return std::ranges::none_of(pass.values, [&](const Value& value) {
    if (!value.region || value.array < 0) return false;
    double cells = 0;
    for (int axis = 0; axis < max_axes; ++axis) {
      const Index layers = value.region->width()[axis];
      if (layers > 0)
        cells += volume(stored) * static_cast<double>(layers + 8) / static_cast<double>(stored[axis]);
    }
    return cells > 0x1p30 || (pass.is_input(value) && value.read != Extent{});
  });
}

/// The skeleton indexes within a plane in 32 bits, and folds or wraps an index only once.
bool suits_staging(const DesignContext& context, const Pass& pass, int dims) {
  constexpr Index longest_reach = 16;
  constexpr std::size_t most_reads = 600;
  const Grid& grid = context.program.grid;
  const Offset reach = pass.halo().reach();
  const Offset stored = upright(context.setting.subdomain + reach + reach, dims);
  if (pass.reduces() || !suits_regions(context, pass) || pass.inputs.empty() || pass.outputs.empty())
    return false;
  if (std::ranges::max(grid.domain.size) > Index{1} << 30U ||
      volume({stored[0] + 1024, stored[1] + (stored[1] > 1 ? 1024 : 0), 1}) > 0x1p31)
    return false;
  for (int axis = 0; axis < grid.dims; ++axis) {
    if (reach[axis] >= grid.domain.size[axis]) return false;
  }
  return std::ranges::all_of(pass.tasks, [&](const Task& task) {
    return std::ranges::max(task.stage->reach()) <= longest_reach && task.stage->taps() <= most_reads;
  });
}

/// Whether the stages keep the mirror symmetry at the faces, so that only the inputs need boundary rules.
bool stays_mirrored(const DesignContext& context, const Pass& pass) {
  if (pass.has_regions()) return false;
  std::vector<FieldId> fields;
  for (const Value& value : pass.values) fields.push_back(value.field);
  std::vector<const Stage*> stages;
  for (const Task& task : pass.tasks) {
    if (!task.writes.empty()) stages.push_back(task.stage);
  }
  return keeps_images(context.graph, context.program, fields, stages);
}

/// The rule for the ghosts of a value that are read beyond a face, or `no_node`.
NodeId rule_in_use(const Program& program, const Value& value, const Extent& read, Side side) {
  const bool is_read = (side.high ? read.above : read.below)[side.axis] != 0;
  return value.is_local() || !is_read ? no_node : program.fields[value.field].boundary[side].ghost;
}

bool needs_image(const Program& program, NodeId rule) {
  return rule != no_node && program.graph.uses({rule}, Op::Image);
}

/// Whether a value that the pass makes has ghosts along the last axis that need an image. Those cannot be
/// made as the planes go by, since their images come later.
bool mirrors_own_planes(const Program& program, const Pass& pass) {
  return std::ranges::any_of(pass.values, [&](const Value& value) {
    const int axis = program.grid.dims - 1;
    return !pass.is_input(value) &&
           (needs_image(program, rule_in_use(program, value, value.read, {axis, false})) ||
            needs_image(program, rule_in_use(program, value, value.read, {axis, true})));
  });
}

/// Makes each stage read the images along the last axis for itself. Returns whether all can: a shared value
/// is computed beyond the faces, where that does not work.
bool write_in_end_rules(DesignContext& context, StagedPass& staged) {
  const int dims = context.program.grid.dims;
  staged.axes_with_ghosts = dims - 1;
  for (Task& task : staged.pass.tasks) {
    if (task.around != Extent{} || !is_compact(*task.stage)) return false;
    const auto [known, is_new] = context.with_ends.try_emplace(task.stage);
    if (is_new)
      known->second = with_rules_inlined(context.graph, context.program, *task.stage, dims, dims - 1);
    if (known->second.inputs.size() != task.reads.size()) return false;
    task.stage = &known->second;
  }
  return true;
}

StagedPass::Ghosts ghosts_of(const Program& program, const StagedPass& staged, const Value& value,
                             bool mirrors_stay) {
  using Ghosts = StagedPass::Ghosts;
  Ghosts ghosts = Ghosts::None;
  if (mirrors_stay && !staged.pass.is_input(value)) return ghosts;
  for (const Side side : sides(std::min(program.grid.dims, staged.axes_with_ghosts))) {
    const NodeId rule = rule_in_use(program, value, mirrors_stay ? value.halo : value.read, side);
    if (rule != no_node)
      ghosts = std::max(ghosts, needs_image(program, rule) ? Ghosts::Mirrored : Ghosts::Set);
  }
  return ghosts;
}

StagedPass::Step step_for(StagedPass& staged, const Extent& halo, int lag) {
  const Extent needed = upright(halo, staged.dims);
  const Extent zone{{needed.below[0], needed.below[1]}, {needed.above[0], needed.above[1]}};
  const auto number = std::ranges::find(staged.zones, zone) - staged.zones.begin();
  if (number == std::ssize(staged.zones)) staged.zones.push_back(zone);
  return {needed, static_cast<int>(number), lag};
}

}  // namespace

std::shared_ptr<const StagedPass> make_staged_pass(DesignContext& context, const Pass& pass, bool is_flat,
                                                   int least_saving) {
  constexpr std::size_t most_zones = 31;
  const Program& program = context.program;
  const int dims = is_flat ? 3 : program.grid.dims;
  if (!suits_staging(context, pass, dims)) return nullptr;
  StagedPass staged{.pass = context.shared_values(least_saving).expanded(pass),
                    .dims = dims,
                    .is_flat = is_flat,
                    .domain = upright_domain(program.grid, dims),
                    .zones = {{}}};
  for (int axis = 0; axis < program.grid.dims; ++axis) {
    staged.wraps[axis] = context.setting.may_wrap && program.grid.domain.periodic[axis] &&
                         context.setting.subdomain[axis] == program.grid.domain.size[axis];
  }
  // A row that is not whole pieces of 16 bytes would have its ends fetched cell by cell, on every turn.
  if (!is_flat && dims == 3 && program.grid.domain.size[0] * bytes_of(program.precision) % 16 != 0)
    staged.wraps[0] = false;
  // Nor can a piece of an array with a region lie across the seam.
  if (pass.has_regions() && program.grid.domain.size[0] % 4 != 0) staged.wraps[0] = false;
  const bool mirrors_stay = stays_mirrored(context, pass);
  if (!is_flat && !mirrors_stay && mirrors_own_planes(program, pass) && !write_in_end_rules(context, staged))
    return nullptr;
  const Wavefront front = plan_wavefront(staged.pass, dims, false);
  staged.made = IdVector<ValueId, StagedPass::Step>(staged.pass.values.size());
  for (const ValueId input : pass.inputs)
    staged.made[input] = step_for(staged, pass.values[input].halo, front.windows[input].lag);
  for (const Task& task : staged.pass.tasks) {
    staged.tasks.push_back(step_for(staged, task.halo + task.around, front.lag_of(task)));
    staged.divides.push_back(divides(context.graph, *task.stage));
    for (const ValueId value : task.writes) staged.made[value] = staged.tasks.back();
  }
  for (const Value& value : staged.pass.values)
    staged.ghosts.add(ghosts_of(program, staged, value, mirrors_stay));
  if (staged.zones.size() > most_zones) return nullptr;
  return std::make_shared<const StagedPass>(std::move(staged));
}

}  // namespace halocline
