// Writes the `Plan` that kernels/cuda/device/general.cuh runs.
#include "kernels/cuda/codegen/general_code.hpp"

#include <fmt/format.h>

#include "kernels/upright.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

/// For a weighted sum that is too long to write out.
void add_table_sum(CodeContext& context, const WeightedSum& sum, double time, GeneralParts& parts) {
  parts.before += "static __device__ const SumTap<Real> taps[] = {\n";
  for (const auto& [offset, weight] : sum.taps) {
    const Offset turned = upright(offset, context.program.grid.dims);
    parts.before += fmt::format("    {{{}, {}, {}, {:a}}},\n", turned[0], turned[1], turned[2],
                                sum.is_parametric ? 0 : weight);
  }
  parts.before += "};\n\n";
  const std::string weight =
      sum.is_parametric ? fmt::format("parameters[{} + k].as<Real>()",
                                      context.parameters.add(sum.weights(), context.program.precision))
                        : "taps[k].weight";
  parts.cell += fmt::format(
      R"(    results[0] = sum_by_table(taps, [](int k) {{ return {}; }}, [&](int dx, int dy, int dz) {{
      return block.template read<In0, NearFace>(cell, dx, dy, dz, {});
    }});
)",
      weight, time);
}

/// Sets the part of `parts` that computes the results, from a table or from the stage's graph.
void add_computation(CodeContext& context, const Pass& pass, GeneralParts& parts) {
  const Program& program = context.program;
  const int dims = program.grid.dims;
  const Task& task = pass.tasks[0];
  const Stage& stage = *task.stage;
  parts.cell =
      fmt::format("    {} results[{}];\n", stage.reduces() ? "double" : "Real", stage.results.size());
  if (const auto sum = as_weighted_sum(program.graph, stage); sum && sum->taps.size() > longest_inline_sum) {
    add_table_sum(context, *sum, pass.values[task.reads[0]].time, parts);
    return;
  }
  Names arguments{"block.site(cell)"};
  for (const auto& [input, offset] : taps_of(stage, dims)) {
    arguments.push_back(is_pointwise(stage.inputs[input])
                            ? fmt::format("fetched{}[cell]", input)
                            : fmt::format("block.template read<In{}, NearFace>(cell, {}, {}, {}, {})", input,
                                          offset[0], offset[1], offset[2],
                                          pass.values[task.reads[input]].time));
  }
  for (std::size_t k = 0; k < stage.results.size(); ++k) arguments.push_back(fmt::format("results[{}]", k));
  parts.before += cell_function(program.graph, stage, dims, "stage", context.parameters);
  parts.cell += fmt::format("    stage({});\n", joined(arguments, ",\n          "));
}

GeneralParts stage_parts(CodeContext& context, const Pass& pass, const GeneralPlan& plan) {
  const Task& task = pass.tasks[0];
  const Stage& stage = *task.stage;
  GeneralParts parts{.before = rules_code(context, pass, context.program.grid.dims)};
  for (std::size_t k = 0; k < stage.inputs.size(); ++k) {
    const Value& value = pass.values[task.reads[k]];
    const Offset reach = upright(stage.inputs[k].extent.reach(), context.program.grid.dims);
    parts.members += fmt::format("  using In{} = Input<{}, Rules{}, {}, {}, {}, {}, {}>;\n", k, value.array,
                                 value.field.number, reach[0], reach[1], reach[2], plan.shared_at[k],
                                 kept_type(pass, value));
    if (plan.shared_at[k] >= 0)
      parts.fill += fmt::format("    block.template fill<In{}>({});\n", k, value.time);
    if (!is_pointwise(stage.inputs[k])) continue;
    parts.members += fmt::format("  Real fetched{}[cells];\n", k);
    parts.fetch +=
        fmt::format("    fetched{0}[cell] = block.template read<In{0}, false>(cell, 0, 0, 0, 0);\n", k);
  }
  add_computation(context, pass, parts);
  for (std::size_t k = 0; k < stage.results.size(); ++k) {
    if (stage.reduces()) {
      parts.members +=
          fmt::format("  {} running{};\n",
                      stage.results[k].reduction == Reduction::Sum ? "RunningSum" : "RunningMaximum", k);
      parts.cell += fmt::format("    running{0}.add(results[{0}], block.words({0}));\n", k);
      parts.finish += fmt::format("    running{0}.finish(block.words({0}));\n", k);
    } else if (const Value& made = pass.values[task.writes[k]]; made.array >= 0) {
      parts.cell += made.region ? fmt::format("    block.template store_in<{}>(cell, {}, results[{}]);\n",
                                              kept_type(pass, made), made.array, k)
                                : fmt::format("    block.store(cell, {}, results[{}]);\n", made.array, k);
    }
  }
  return parts;
}

}  // namespace

std::string general_code(const Pass& pass, const GeneralPlan& plan, const GeneralParts& parts) {
  return parts.before +
         fmt::format(R"(struct Plan : Types {{
  static constexpr int arrays = {}, parts = {}, accumulators = {}, cells = {}, width = {}, height = {};
  static constexpr int halo_x = {}, halo_y = {}, halo_z = {}, first_z = {}, last_z = {};
  static constexpr int margin_x = {}, margin_y = {}, margin_z = {};
  static constexpr bool shares = {}, computes_all = {};
{}
  template <class Block>
  static HC_INLINE void fill(Block& block) {{
{}  }}
  template <class Block>
  HC_INLINE void fetch(const Block& block, int cell) {{
{}  }}
  template <bool NearFace, class Block>
  HC_INLINE void cell(const Block& block, int cell) {{
{}  }}
  template <class Block>
  HC_INLINE void finish(const Block& block) {{
{}  }}
}};
)",
                     pass.arrays(), part_count(pass), pass.reduces() ? pass.first_stage().results.size() : 0,
                     plan.cells, plan.tile[0], plan.tile[1], plan.shared_reach[0], plan.shared_reach[1],
                     plan.shared_reach[2], plan.first_z, plan.last_z, plan.direct_reach[0],
                     plan.direct_reach[1], plan.direct_reach[2], !parts.fill.empty(), plan.computes_all,
                     parts.members, parts.fill, parts.fetch, parts.cell, parts.finish);
}

std::string plan_code(CodeContext& context, const Pass& pass, const GeneralPlan& plan) {
  return general_code(pass, plan, stage_parts(context, pass, plan));
}

}  // namespace halocline
