#include "kernels/cuda/codegen/module.hpp"

#include <fmt/format.h>

#include "kernels/cuda/codegen/code.hpp"
#include "kernels/kernel_file.hpp"
#include "kernels/upright.hpp"

namespace halocline {
namespace {

struct Skeleton {
  std::string_view header;
  /// The class that `Plan` is the argument of.
  std::string_view runner;
};

Skeleton skeleton_of(const KernelDesign& design) {
  if (std::holds_alternative<ListedPlan>(design.plan))
    return {"kernels/cuda/device/listed.cuh", "ListedCell"};
  if (std::holds_alternative<BlockedPlan>(design.plan))
    return {"kernels/cuda/device/blocked.cuh", "BlockedChunk"};
  if (std::holds_alternative<StagedPlan>(design.plan))
    return {"kernels/cuda/device/staged.cuh", "StagedChunk"};
  return {"kernels/cuda/device/sums.cuh", "GeneralBlock"};
}

/// In constant memory a parameter is an operand of the instruction, as a literal is. That memory has 64 KiB.
std::string parameters_code(std::size_t count) {
  constexpr std::size_t most_constant = 4096;
  if (count == 0) return "";
  return fmt::format("extern \"C\" {{\n{} Parameter parameters[{}];\n}}\n\n",
                     count <= most_constant ? "__constant__" : "__device__", count);
}

/// Starting early hides the launch of a short kernel. It is for those that read no scalar, since the compiler
/// takes scalars as constant and may read them before the wait.
bool can_start_early(const Graph& graph, const DesignedPass& one) {
  const auto& plan = one.design->plan;
  return (std::holds_alternative<BlockedPlan>(plan) || std::holds_alternative<StagedPlan>(plan)) &&
         std::ranges::none_of(one.pass->tasks,
                              [&](const Task& task) { return graph.uses(task.stage->roots(), Op::Scalar); });
}

}  // namespace

Module write_module(DesignContext& design, const std::vector<DesignedPass>& passes) {
  CodeContext context{design};
  const Grid& grid = context.program.grid;
  std::string body = fmt::format(
      "using namespace cuda;\nusing Real = {};\n\nstruct Types {{\n  using Real = "
      "halocline::Real;\n  static constexpr int parts = 0, lists = 0;\n{}}};\n\n",
      type_name(context.program.precision), space_code(upright_domain(grid, grid.dims)));
  std::vector<std::string_view> headers;
  std::vector<GpuEntryPoint> entry_points;
  std::map<std::string, std::size_t> numbers;
  for (const DesignedPass& one : passes) {
    const KernelDesign& kernel = *one.design;
    const std::string code =
        std::visit([&](const auto& plan) { return plan_code(context, *one.pass, plan); }, kernel.plan);
    // Passes that differ only in their arrays share a kernel.
    const auto [known, is_new] = numbers.emplace(code, numbers.size());
    entry_points.push_back({fmt::format("pass{}", known->second), kernel.threads, kernel.shared_bytes,
                            can_start_early(design.graph, one), kernel.cluster});
    if (!is_new) continue;
    body += fmt::format(R"(namespace code{0} {{

{1}
extern "C" __global__ void __launch_bounds__({2}, {3}){5}
    pass{0}(const __grid_constant__ Geometry geometry, const __grid_constant__ ArraysOf<Plan> arrays) {{
  {4}<Plan>{{geometry, arrays}}.run();
}}

}}  // namespace code{0}

)",
                        known->second, code, kernel.threads, kernel.least_blocks, skeleton_of(kernel).runner,
                        kernel.cluster > 1 ? fmt::format(" __cluster_dims__({}, 1, 1)", kernel.cluster) : "");
    headers.push_back(skeleton_of(kernel).header);
  }
  const std::vector<Parameter>& parameters = context.parameters.values();
  return {kernel_file(headers, parameters_code(parameters.size()) + body), entry_points, parameters};
}

}  // namespace halocline
