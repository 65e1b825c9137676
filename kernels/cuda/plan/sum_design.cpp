// Fits weighted sums to sums.cuh: one sum, or one within a plane followed by one along z.
#include "ir/weighted_sum.hpp"
#include "kernels/cuda/device/arguments.hpp"
#include "kernels/cuda/plan/kernel_design.hpp"
#include "kernels/upright.hpp"

namespace halocline {
namespace {

/// On the kernel's axes, if it is small enough to write out.
std::optional<WeightedSum> upright_sum(const Program& program, const Stage& stage) {
  constexpr double most_unrolled = 2500;
  auto sum = as_weighted_sum(program.graph, stage);
  if (!sum || volume(sum->box.size()) > most_unrolled) return std::nullopt;
  sum->box = upright(sum->box, program.grid.dims);
  for (WeightedSum::Tap& tap : sum->taps) tap.offset = upright(tap.offset, program.grid.dims);
  return sum;
}

/// Whether the second sum's ghost planes are a constant, or are the first sum of the input's ghost planes.
bool find_ghost(const Program& program, const Pass& pass, SumPlan& found) {
  const int axis = program.grid.dims - 1;
  if (program.grid.domain.periodic[axis]) return true;
  const Boundary& input = program.fields[pass.values[pass.inputs[0]].field].boundary;
  const Boundary& middle = program.fields[pass.values[pass.tasks[0].writes[0]].field].boundary;
  const NodeId ghost = middle[{axis, false}].ghost;
  if (ghost != middle[{axis, true}].ghost) return false;
  if (is_number(program.graph[ghost].op)) found.ghost = ghost;
  const auto folds_alike = [&](bool high) {
    const Face& face = input[{axis, high}];
    return face.ghost == ghost && face.fold.mirrors == middle[{axis, high}].fold.mirrors &&
           face.fold.pivot == middle[{axis, high}].fold.pivot;
  };
  return found.ghost != no_node ||
         (program.graph[ghost].op == Op::Image && folds_alike(false) && folds_alike(true));
}

std::optional<SumPlan> find_sums(const Program& program, const Pass& pass) {
  if (pass.tasks.size() > 2 || pass.inputs.size() != 1 || pass.outputs.size() != 1 ||
      pass.values[pass.inputs[0]].storage.is_mask)
    return std::nullopt;
  SumPlan found;
  for (const Task& task : pass.tasks) {
    auto sum = upright_sum(program, *task.stage);
    if (!sum) return std::nullopt;
    found.sums.push_back(std::move(*sum));
  }
  if (found.sums.size() == 1) return found;
  const Box& first = found.sums[0].box;
  const Box& second = found.sums[1].box;
  const Box cell{{}, {1, 1, 1}};
  const bool fits = program.grid.dims > 1 && pass.tasks[1].reads == pass.tasks[0].writes &&
                    with_range(first, 2, 0, 1) == first && with_range(second, 2, 0, 1) == cell;
  if (!fits || !find_ghost(program, pass, found)) return std::nullopt;
  return found;
}

std::optional<GeneralPlan> plan_sums(const DesignContext& context, const SumPlan& found) {
  const Program& program = context.program;
  // From timings on Hopper. Only in 3-D do a thread's cells share reads, which pays for a longer turn.
  const bool has_strips = program.grid.dims < 3;
  const Index longest_turn = has_strips ? 512 : 2000;
  const int most_cells = has_strips && found.sums.size() == 1 ? 8 : 4;
  const TileRequest& request = context.setting.request;
  const bool requested = request.general_only && request.shape.cells != 0;
  const Box& last = found.sums.back().box;
  const Offset subdomain = upright(context.setting.subdomain, program.grid.dims);
  for (int cells = requested ? request.shape.cells : most_cells; cells >= 1; cells /= 2) {
    GeneralPlan plan{.cells = cells,
                     .tile = general_tile(program.grid.dims, cells),
                     .shared_reach = reach_of(found.sums[0].box),
                     .first_z = last.lo[2],
                     .last_z = last.hi[2] - 1,
                     .computes_all = found.sums.size() == 1};
    plan.shared_reach[2] = 0;
    plan.shared_bytes = window_bytes(plan.tile, plan.shared_reach, program.precision);
    // In 3-D, values that a thread's next cell will read again stay in registers too.
    const Offset size = found.sums[0].box.size();
    const Index reused = cells > 1 ? std::min<Index>(size[0] * (size[1] - 1), 48) : 0;
    plan.registers =
        static_cast<int>(48 + (cells * last.size()[2] + reused + 4) * bytes_of(program.precision) / 4);
    if (plan.shared_bytes > shared_budget(context.setting.limits) || plan.registers > most_registers)
      continue;
    const bool suits = plan.registers <= 128 &&
                       (cells == 2 || cells * std::ssize(found.sums[0].taps) <= longest_turn) &&
                       plan.tile[0] <= subdomain[0] + cuda::warp_size && plan.tile[1] <= subdomain[1];
    if (requested || cells == 1 || suits) return plan;
  }
  return std::nullopt;
}

}  // namespace

std::optional<KernelDesign> design_sums(const DesignContext& context, const Pass& pass) {
  const Program& program = context.program;
  if (pass.has_regions()) return std::nullopt;
  auto found = find_sums(program, pass);
  const auto plan = found ? plan_sums(context, *found) : std::nullopt;
  if (!found || !plan) return std::nullopt;
  const Offset size = found->sums[0].box.size();
  // In 3-D a thread's cells are neighbours, and share their reads.
  const Index sharing = plan->tile[1] > 1 ? plan->cells : 1;
  Terms work{.near_bytes = volume({size[0], size[1] + sharing - 1, bytes_of(program.precision)}) /
                           static_cast<double>(sharing)};
  for (const Task& task : pass.tasks) work.arithmetic += context.instructions(*task.stage);
  KernelDesign design = general_design(context, pass, *plan, work);
  design.estimate.summary += ", sums in registers";
  // With so much work at a cell every block takes equally long, since arithmetic hides the rest.
  if (work.arithmetic + work.near_bytes / 2 > 200) design.chunking = Chunking::WholeWaves;
  found->tile = *plan;
  design.plan = std::move(*found);
  return design;
}

}  // namespace halocline
