#include <fmt/core.h>

#include "core/text.hpp"
#include "kernels/cuda/arguments.hpp"
#include "kernels/cuda/kernel_design.hpp"
#include "kernels/wavefront.hpp"

namespace halocline {
namespace {

struct GeneralPlan {
  Offset tile;
  /// For each source, its first byte in shared memory, or -1.
  std::vector<Index> shared_at;
  Index shared_bytes = 0;
  /// The reach of the sources that are shared, and of those that are not.
  Offset shared_reach;
  Offset direct_reach;
};

GeneralPlan plan_general(const DesignContext& context, const Stage& stage) {
  const int dims = context.program.grid.dims;
  const Index width = dims == 3 ? cuda::warp_size : cuda::block_threads;
  // Half of the shared memory at most, so that two blocks hide each other's barriers.
  const Index budget = std::max<Index>(48 << 10, context.setting.limits.shared_bytes / 2 - 2048);
  GeneralPlan plan{.tile = {width, cuda::block_threads / width, 1}};
  if (stage.reduces()) plan.shared_bytes = std::ssize(stage.results) * static_cast<Index>(sizeof(Tally));
  for (const Source& source : stage.sources) {
    const Offset reach = upright(source.reach, dims);
    const Index bytes = grown({{}, plan.tile + Offset{0, 0, cuda::planes_ahead + 1}}, reach).cells() *
                        bytes_of(context.program.precision);
    const bool shared = source.taps.size() >= 3 && plan.shared_bytes + bytes <= budget;
    plan.shared_at.push_back(shared ? plan.shared_bytes : -1);
    plan.shared_bytes += shared ? bytes : 0;
    Offset& joint = shared ? plan.shared_reach : plan.direct_reach;
    joint = widest(joint, reach);
  }
  return plan;
}

std::string general_code(const Program& program, const Pass& pass, const GeneralPlan& plan) {
  const int dims = program.grid.dims;
  const Task& task = pass.tasks[0];
  const Stage& stage = *task.stage;
  const std::string text = cell_function(program.graph, stage, dims, "stage") + rules_code(program, pass);
  std::string members;
  std::string fills;
  for (std::size_t k = 0; k < stage.sources.size(); ++k) {
    const Value& value = pass.values[task.reads[k]];
    const Offset reach = upright(stage.sources[k].reach, dims);
    members += fmt::format("  using In{} = Input<{}, Rules{}, {}, {}, {}, {}>;\n", k, value.array,
                           value.field, reach[0], reach[1], reach[2], plan.shared_at[k]);
    if (plan.shared_at[k] >= 0) fills += fmt::format("    block.template fill<In{}>({});\n", k, value.time);
  }
  Names arguments{"block.site()"};
  for (const auto& [source, offset] : taps_of(stage, dims)) {
    arguments.push_back(fmt::format("block.template read<In{}, NearFace>({}, {}, {}, {})", source, offset[0],
                                    offset[1], offset[2], pass.values[task.reads[source]].time));
  }
  std::string uses;
  std::string finishes;
  for (std::size_t k = 0; k < stage.results.size(); ++k) {
    arguments.push_back(fmt::format("results[{}]", k));
    if (stage.reduces()) {
      members +=
          fmt::format("  {} running{};\n",
                      stage.results[k].reduction == Reduction::Sum ? "RunningSum" : "RunningMaximum", k);
      uses += fmt::format("    running{0}.add(results[{0}], block.words({0}));\n", k);
      finishes += fmt::format("    running{0}.finish(block.words({0}));\n", k);
    } else if (const int array = pass.values[task.writes[k]].array; array >= 0) {
      uses += fmt::format("    block.store({}, results[{}]);\n", array, k);
    }
  }
  return text + fmt::format(R"(struct Plan : Types {{
  static constexpr int arrays = {}, tallies = {}, width = {};
  static constexpr int halo_x = {}, halo_y = {}, halo_z = {};
  static constexpr int margin_x = {}, margin_y = {}, margin_z = {};
  static constexpr bool shares = {};
{}
  template <class Block>
  static HC_INLINE void fill(Block& block) {{
{}  }}
  template <bool NearFace, class Block>
  HC_INLINE void cell(const Block& block) {{
    {} results[{}];
    stage({});
{}  }}
  template <class Block>
  HC_INLINE void finish(const Block& block) {{
{}  }}
}};
)",
                            pass.arrays(), stage.reduces() ? stage.results.size() : 0, plan.tile[0],
                            plan.shared_reach[0], plan.shared_reach[1], plan.shared_reach[2],
                            plan.direct_reach[0], plan.direct_reach[1], plan.direct_reach[2], !fills.empty(),
                            members, fills, stage.reduces() ? "double" : "Real", stage.results.size(),
                            joined(arguments, ",\n          "), uses, finishes);
}

}  // namespace

KernelDesign design_general(const DesignContext& context, const Pass& pass) {
  // With one cell for each thread, neither the bus nor the issue slots are used well.
  constexpr double bus_use = 0.6;
  constexpr double indexing = 80;
  const Program& program = context.program;
  const Stage& stage = pass.first_stage();
  const GeneralPlan plan = plan_general(context, stage);
  const auto taps = static_cast<double>(taps_of(stage, program.grid.dims).size());
  const auto cell_bytes = static_cast<double>(bytes_of(program.precision));
  const double cost = context.cost(context.instructions(stage) + taps * cell_bytes + indexing,
                                   static_cast<double>(pass.arrays()) * cell_bytes / bus_use);
  return {.estimate = {.cost = cost,
                       .rim = widest(pass.halo(), upright(plan.tile, program.grid.dims)),
                       .summary =
                           fmt::format("general kernel, blocks of {} x {} threads, {} shared", plan.tile[0],
                                       plan.tile[1], format_bytes(static_cast<double>(plan.shared_bytes)))},
          .skeleton = "kernels/cuda/general.cuh",
          .runner = "GeneralBlock",
          .threads = cuda::block_threads,
          .least_blocks =
              context.setting.request.general_only ? std::max(1, context.setting.request.shape.blocks) : 1,
          .shared_bytes = plan.shared_bytes,
          .tile = plan.tile,
          .extra_turns = 2 * plan.shared_reach[2] + cuda::planes_ahead,
          .code = [&program, &pass, plan] { return general_code(program, pass, plan); }};
}

}  // namespace halocline
