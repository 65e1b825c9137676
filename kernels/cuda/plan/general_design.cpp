#include <fmt/format.h>

#include "kernels/cuda/device/arguments.hpp"
#include "kernels/cuda/plan/kernel_design.hpp"
#include "kernels/upright.hpp"

namespace halocline {
namespace {

bool wants_sharing(const StageInput& input) { return input.taps.size() >= 3; }

GeneralPlan plan_with(const DesignContext& context, const Stage& stage, int cells, Index budget) {
  const int dims = context.program.grid.dims;
  const Index cell_bytes = bytes_of(context.program.precision);
  GeneralPlan plan{.cells = cells, .tile = general_tile(dims, cells)};
  if (stage.reduces())
    plan.shared_bytes = std::ssize(stage.results) * static_cast<Index>(sizeof(Accumulator));
  Index values =
      std::ssize(stage.results) * (stage.reduces() ? 4 * bytes_of(Precision::F64) / cell_bytes : 1);
  for (const StageInput& input : stage.inputs) {
    const Offset reach = upright(input.extent.reach(), dims);
    const Index bytes = window_bytes(plan.tile, reach, context.program.precision);
    const Version& version = context.program.versions[input.version];
    const bool shared = wants_sharing(input) && !version.region && !version.storage.is_mask &&
                        plan.shared_bytes + bytes <= budget;
    plan.shared_at.push_back(shared ? plan.shared_bytes : -1);
    plan.shared_bytes += shared ? bytes : 0;
    Offset& joint = shared ? plan.shared_reach : plan.direct_reach;
    joint = widest(joint, reach);
    values += is_pointwise(input) ? cells : std::min<Index>(std::ssize(input.taps), 4);
  }
  plan.registers = static_cast<int>(40 + values * cell_bytes / 4) + std::min(stage.cost / 16, 64);
  return plan;
}

/// More cells for each thread save indexing and keep more loads in flight, as long as two blocks still
/// fit on a multiprocessor to hide each other's barriers.
GeneralPlan plan_general(const DesignContext& context, const Stage& stage) {
  constexpr int register_budget = 80;
  constexpr int longest_turn = 600;
  const Index budget = shared_budget(context.setting.limits);
  const TileRequest& request = context.setting.request;
  if (request.general_only && request.shape.cells != 0)
    return plan_with(context, stage, request.shape.cells, budget);
  const Offset subdomain = upright(context.setting.subdomain, context.program.grid.dims);
  for (const int cells : {4, 2}) {
    GeneralPlan plan = plan_with(context, stage, cells, std::numeric_limits<Index>::max());
    const bool fills_the_gpu =
        volume(subdomain) >= 8 * volume(plan.tile) * context.setting.limits.multiprocessors;
    if (fills_the_gpu && plan.shared_bytes <= budget && plan.registers <= register_budget &&
        stage.cost * cells <= longest_turn && plan.direct_reach == Offset{})
      return plan;
  }
  return plan_with(context, stage, 1, budget);
}

/// The blocks that a multiprocessor should have registers for.
int least_blocks(const DesignContext& context, const GeneralPlan& plan) {
  const TileRequest& request = context.setting.request;
  if (request.general_only && request.shape.blocks != 0) return request.shape.blocks;
  return std::clamp(
      resident_blocks(context.setting.limits, cuda::block_threads, plan.registers, plan.shared_bytes), 1, 4);
}

}  // namespace

Offset general_tile(int dims, int cells) {
  const Index all = Index{cells} * cuda::block_threads;
  return dims == 3 ? Offset{cuda::warp_size, all / cuda::warp_size, 1} : Offset{all, 1, 1};
}

Index window_bytes(Offset tile, Offset reach, Precision precision) {
  return grown({{}, tile + Offset{0, 0, cuda::planes_ahead + 1}}, reach).cells() * bytes_of(precision);
}

Index shared_budget(const GpuLimits& limits) {
  return std::max<Index>(48 << 10, limits.shared_bytes / 2 - 2048);
}

KernelDesign general_design(const DesignContext& context, const Pass& pass, const GeneralPlan& plan,
                            Terms work) {
  const auto cell_bytes = static_cast<double>(bytes_of(context.program.precision));
  work.indexed_cells = 1;
  work.indexed_threads = 1.0 / plan.cells;
  work.fetched_bytes = cell_bytes * static_cast<double>(pass.inputs.size());
  work.stored_bytes = cell_bytes * static_cast<double>(pass.outputs.size());
  work.general_issue = work.general_traffic = work.general_overlap = 1;
  return {.estimate = {.cost = context.cost(work),
                       .work = work,
                       .rim = widest(pass.halo().reach(), upright(plan.tile, context.program.grid.dims)),
                       .summary =
                           fmt::format("general kernel, tiles of {} x {} cells", plan.tile[0], plan.tile[1]),
                       .tile = to_text(TileRequest{.general_only = true, .shape = {.cells = plan.cells}})},
          .threads = cuda::block_threads,
          .least_blocks = least_blocks(context, plan),
          .shared_bytes = plan.shared_bytes,
          .tile = plan.tile,
          .extra_turns = 2 * plan.shared_reach[2] + plan.last_z - plan.first_z + cuda::planes_ahead,
          .plan = plan};
}

KernelDesign design_general(const DesignContext& context, const Pass& pass) {
  const Program& program = context.program;
  const Stage& stage = pass.first_stage();
  const GeneralPlan plan = plan_general(context, stage);
  const auto read_bytes =
      static_cast<double>(std::ssize(taps_of(stage, program.grid.dims)) * bytes_of(program.precision));
  return general_design(context, pass, plan,
                        {.arithmetic = context.instructions(stage), .near_bytes = read_bytes});
}

}  // namespace halocline
