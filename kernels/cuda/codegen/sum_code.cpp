// Writes a `Plan` of the general skeleton that runs the sums of kernels/cuda/device/sums.cuh.
#include <fmt/format.h>

#include "kernels/cuda/codegen/general_code.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

/// `struct TableN`, as `ColumnSums` wants it.
std::string table_code(CodeContext& context, const WeightedSum& sum, std::size_t number) {
  const Box& box = sum.box;
  std::vector<double> values(box.cells());
  // Where the weights are parameters, these only say which taps there are.
  Names literals(box.cells(), "0");
  for (const auto& [offset, weight] : sum.taps) {
    values[Layout{box}.position(offset)] = weight;
    literals[Layout{box}.position(offset)] = sum.is_parametric ? "1" : fmt::format("{:a}", weight);
  }
  const std::string weight = sum.is_parametric
                                 ? fmt::format("parameters[{} + index].as<Real>()",
                                               context.parameters.add(values, context.program.precision))
                                 : fmt::format("weights{}[index]", number);
  return fmt::format(R"(static __device__ const Real weights{0}[] = {{{1}}};
struct Table{0} {{
  static constexpr int first_x = {2}, first_y = {3}, size_x = {4}, size_y = {5}, size_z = {6};
  static HC_INLINE bool has(int index) {{ return weights{0}[index] != 0; }}
  static HC_INLINE Real weight(int index) {{ return {7}; }}
}};

)",
                     number, joined(literals), box.lo[0], box.lo[1], box.size()[0], box.size()[1],
                     box.size()[2], weight);
}

}  // namespace

std::string plan_code(CodeContext& context, const Pass& pass, const SumPlan& plan) {
  const Value& input = pass.values[pass.inputs[0]];
  GeneralParts parts{
      .before = rules_code(context, pass, context.program.grid.dims),
      .members = fmt::format("  using In0 = Input<0, Rules{}, {}, {}, 0, 0>;\n", input.field.number,
                             plan.tile.shared_reach[0], plan.tile.shared_reach[1]),
      .fill = fmt::format("    block.template fill<In0>({});\n", input.time),
      .cell =
          "    Real sum = sums0[cell].add_plane([&](int dx, int dy) {\n"
          "      return block.template read<In0, false>(cell, dx, dy, 0, 0);\n    });\n"};
  for (std::size_t k = 0; k < plan.sums.size(); ++k) {
    parts.before += table_code(context, plan.sums[k], k);
    parts.members += fmt::format("  ColumnSums<Real, Table{0}> sums{0}[cells];\n", k);
  }
  if (plan.ghost != no_node) {
    parts.cell += fmt::format("    if (!block.plane_is_inside()) sum = {};\n",
                              context.parameters.expression(context.program.graph, plan.ghost));
  }
  if (plan.sums.size() == 2)
    parts.cell += "    sum = sums1[cell].add_plane([&](int, int) { return sum; });\n";
  parts.cell += "    block.store_completed(cell, 1, sum);\n";
  return general_code(pass, plan.tile, parts);
}

}  // namespace halocline
