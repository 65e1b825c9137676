// Writes the `Plan` that kernels/cuda/device/staged.cuh runs.
#include <fmt/format.h>

#include "kernels/cuda/codegen/staged_reads.hpp"
#include "kernels/cuda/codegen/staged_turn.hpp"

namespace halocline {
namespace {

std::string work_type(const StagedPass::Step& step) {
  return fmt::format("Work<Z{}, {}, {}, {}>", step.zone, step.lag, step.needed.below[2],
                     step.needed.above[2]);
}

std::string zones_code(const StagedPlan& plan) {
  const StagedPass& staged = *plan.staged;
  std::string types;
  std::string visits;
  Extent all;
  for (std::size_t k = 0; k < staged.zones.size(); ++k) {
    types += fmt::format("  using Z{} = {};\n", k, zone_type(k, staged.zones[k]));
    visits += fmt::format("    visit(Z{}{{}});\n", k);
    all = widest(all, staged.zones[k]);
  }
  for (std::size_t k = 0; k < staged.tasks.size(); ++k)
    types += fmt::format("  using T{} = {};\n", k, work_type(staged.tasks[k]));
  for (const ValueId id : plan.values.ids()) {
    const StagedValue& value = plan.values[id];
    if (value.slots == 0) continue;
    types += fmt::format("  using V{} = Ring<{}, {}, {}, {}, {}>;\n", id.number, work_type(staged.made[id]),
                         value.at, value.slots, value.top, value.rows);
  }
  return fmt::format(R"({}  using Widest = {};
  template <class Visit>
  static HC_INLINE void each_zone(const Visit& visit) {{
{}  }}
)",
                     types, zone_type(0, all), visits);
}

std::string loader_code(const Program& program, const StagedPlan& plan) {
  constexpr int always = 1 << 30;
  const StagedPass& staged = *plan.staged;
  std::string types;
  std::string visits;
  Extent halo;
  bool copies_ghosts = false;
  int turns_with_ghosts = 0;
  for (const ValueId id : staged.pass.inputs) {
    const Value& value = staged.pass.values[id];
    if (value.region) continue;
    const bool has_ghosts = staged.ghosts[id] != StagedPass::Ghosts::None;
    const StagedPass::Step& made = staged.made[id];
    types += fmt::format("  using I{} = Loaded<{}, {}, {}, Rules{}, {}>;\n", id.number,
                         plan.reads_memory() ? work_type(made) : fmt::format("V{}", id.number),
                         storage_type(staged.pass, id), value.array, value.field.number, has_ghosts);
    visits += fmt::format("    visit(I{}{{}}, {});\n", id.number, value.time);
    halo = widest(halo, made.needed);
    if (!has_ghosts) continue;
    const Field field = with_rules_of(program.fields[value.field], staged.axes_with_ghosts);
    const int first_turn = plan.extra_turns().first + made.lag - static_cast<int>(made.needed.below[2]);
    const bool is_number = ghost_number(program, field) != no_node;
    copies_ghosts = copies_ghosts || !is_number;
    if (!only_copies(program, field))
      turns_with_ghosts =
          std::max(turns_with_ghosts, is_number ? first_turn + plan.values[id].slots : always);
  }
  const auto wraps = [&](int axis) { return staged.wraps[kernel_axis(axis, staged.dims)]; };
  return types + fmt::format(R"(  static constexpr int loaded_top = {}, loaded_rows = {};
  static constexpr unsigned turns_with_ghosts = {};
  static constexpr bool copies_ghosts = {}, wraps_x = {}, wraps_y = {}, wraps_z = {};
  template <class Visit>
  static HC_INLINE void each_input(const Visit& visit) {{
{}  }}
)",
                             -halo.below[1], plan.own[1] + halo.width()[1], turns_with_ghosts, copies_ghosts,
                             wraps(0), wraps(1), wraps(2), visits);
}

}  // namespace

std::string plan_code(CodeContext& context, const Pass& pass, const StagedPlan& plan) {
  const StagedPass& staged = *plan.staged;
  const TileShape& shape = plan.shape;
  const StagedTurn turn = write_turn(context, plan);
  std::string patches;
  for (const Offset& patch : plan.outer_patches) patches += fmt::format("{{{}, {}}}, ", patch[0], patch[1]);
  const auto [before, after] = plan.extra_turns();
  return rules_code(context, pass, staged.dims, staged.axes_with_ghosts) + turn.functions +
         fmt::format(R"(static __device__ const PatchPlace outer_patches[] = {{{}{{}}}};

struct Plan : Types {{
{}  static constexpr int cells = {}, rows = {}, width = {}, height = {}, pitch = {}, margin = {};
  static constexpr int threads = {}, patches = {}, deals = {}, prefetch = {}, unroll = {};
  static constexpr int arrays = {}, parts = {}, lists = {}, first_turn = {}, last_turn = {};
  static constexpr bool is_flat = {}, reads_memory = {};
  static HC_INLINE PatchPlace outer_patch(int number) {{ return outer_patches[number]; }}
{}{}
  using Cells = Pack<Real, cells>;
  struct Registers {{
{}  }};
  template <class Tile>
  static HC_INLINE void advance(const Tile& tile, [[maybe_unused]] Registers& older) {{
{}  }}
}};
)",
                     patches, space_code(staged.domain), shape.cells, shape.rows, plan.own[0], plan.own[1],
                     plan.pitch, plan.margin, plan.threads(), plan.patches(), plan.deals, shape.prefetch,
                     shape.unroll, pass.arrays(), part_count(pass), pass.lists().size(), -before, after,
                     staged.is_flat, plan.reads_memory(), zones_code(plan),
                     loader_code(context.program, plan), turn.registers, turn.body);
}

}  // namespace halocline
