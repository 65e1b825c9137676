// Writes the `Plan` that kernels/cuda/blocked.cuh runs.
#include <fmt/core.h>

#include "core/text.hpp"
#include "kernels/cuda/blocked_plan.hpp"

namespace halocline {
namespace {

/// Reads each cell that the patch needs once, since the compiler does not merge equal shuffles, and then
/// calls the cell function for each cell of the patch.
std::string patch_body(const Stage& stage, const Stage& form, int dims, const TileShape& shape,
                       const std::string& function) {
  const std::vector<Tap> taps = taps_of_form(stage, form, dims);
  std::map<Tap, std::string> names;
  std::string text;
  for (const Tap& read : patch_reads(taps, shape)) {
    const std::string name = fmt::format("a{}", names.size());
    names[read] = name;
    text += fmt::format("    const Real {} = tile.template read<In{}, Lag, {}, {}, {}>();\n", name,
                        read.source, read.offset[0], read.offset[1], read.offset[2]);
  }
  for (const Box& cell : tiles({{}, {shape.cells, shape.rows, 1}}, {1, 1, 1})) {
    Names arguments{fmt::format("tile.template site<Near, {}, {}>(Lag, Step)", cell.lo[0], cell.lo[1])};
    for (const Tap& tap : taps) arguments.push_back(names.at({tap.source, tap.offset + cell.lo}));
    for (std::size_t k = 0; k < stage.results.size(); ++k) {
      arguments.push_back(fmt::format("tile.template result<Out{}>({}, {})", k, cell.lo[0], cell.lo[1]));
    }
    text += fmt::format("    {}({});\n", function, joined(arguments));
  }
  return text;
}

std::string stage_code(const DesignContext& context, const Stage& stage, const TileShape& shape,
                       const std::string& name) {
  const int dims = context.program.grid.dims;
  const auto& [inner, edge] = context.forms.at(&stage);
  Names parameters{"Faces Near", "int Lag", "int Step"};
  for (std::size_t k = 0; k < stage.sources.size(); ++k) parameters.push_back(fmt::format("class In{}", k));
  for (std::size_t k = 0; k < stage.results.size(); ++k) parameters.push_back(fmt::format("class Out{}", k));
  return cell_function(context.graph, inner, dims, name + "_inner") +
         cell_function(context.graph, edge, dims, name + "_edge") +
         fmt::format(
             "template <{}, class Tile>\nHC_INLINE void {}(Tile& tile) {{\n  if constexpr (Near != "
             "Faces::None) {{\n{}  }} else {{\n{}  }}\n}}\n\n",
             joined(parameters), name, patch_body(stage, edge, dims, shape, name + "_edge"),
             patch_body(stage, inner, dims, shape, name + "_inner"));
}

/// One turn: every value gains a plane.
std::string turn_code(const DesignContext& context, const Pass& pass, const BlockedPlan& plan,
                      const std::map<const Stage*, std::string>& names) {
  std::string text;
  std::set<int> shared_since_barrier;
  const auto made = [&](int value) {
    if (plan.held[value].reach == 0) return;
    text += fmt::format("    tile.template share<V{}>();\n", value);
    shared_since_barrier.insert(value);
  };
  const auto barrier = [&] {
    text += "    tile.barrier();\n";
    shared_since_barrier.clear();
  };
  for (const int input : pass.inputs) {
    text += fmt::format("    tile.template load<V{}, {}, {}>();\n", input, pass.values[input].array,
                        pass.values[input].halo != Offset{});
  }
  for (const int input : pass.inputs) made(input);
  for (const Task& task : pass.tasks) {
    Names arguments{"Near", std::to_string(plan.front.lag_of(task)), std::to_string(task.step)};
    for (int source = 0; source < std::ssize(task.reads); ++source) {
      const int value = task.reads[source];
      arguments.push_back(fmt::format("V{}", value));
      if (shared_since_barrier.contains(value) &&
          shared_ages(context, plan.front, task, source).contains(plan.held[value].shared_age)) {
        barrier();
      }
    }
    for (const int value : task.writes) arguments.push_back(fmt::format("V{}", value));
    text += fmt::format("    {}<{}>(tile);\n", names.at(task.stage), joined(arguments));
    for (const int value : task.writes) {
      made(value);
      if (pass.values[value].array >= 0) {
        text += fmt::format("    tile.template store<V{}, {}, Near>();\n", value, pass.values[value].array);
      }
    }
  }
  if (plan.shared_bytes > 0) barrier();
  return text;
}

}  // namespace

std::string blocked_code(const DesignContext& context, const Pass& pass, const BlockedPlan& plan) {
  const TileShape& shape = plan.shape;
  std::string text;
  std::map<const Stage*, std::string> names;
  Index margin_z = 1;
  for (const Task& task : pass.tasks) {
    const auto [named, is_new] = names.emplace(task.stage, fmt::format("stage{}", names.size()));
    if (is_new) text += stage_code(context, *task.stage, shape, named->second);
    margin_z = std::max(margin_z, upright(task.stage->reach(), context.program.grid.dims)[2]);
  }
  std::string values;
  for (std::size_t value = 0; value < plan.held.size(); ++value) {
    const HeldValue& held = plan.held[value];
    values +=
        fmt::format("  using V{} = Held<{}, {}, {}, {}, {}, {}>;\n", value, held.first,
                    plan.front.windows[value].lag, held.reach, held.shared_age, held.slots, held.shared_at);
  }
  return text + fmt::format(R"(struct Plan : Types {{
  static constexpr int cells = {}, rows = {}, warps = {}, unroll = {};
  static constexpr int halo_x = {}, halo_y = {}, halo_z = {}, margin_z = {}, period_y = {};
  static constexpr int arrays = {}, planes = {}, longest_lag = {};
{}
  template <Faces Near, class Tile>
  static HC_INLINE void advance(Tile& tile) {{
{}  }}
}};
)",
                            shape.cells, shape.rows, shape.warps, shape.unroll, plan.halo[0], plan.halo[1],
                            plan.halo[2], margin_z, plan.period[1], pass.arrays(), plan.planes,
                            plan.front.longest_lag, values, turn_code(context, pass, plan, names));
}

}  // namespace halocline
