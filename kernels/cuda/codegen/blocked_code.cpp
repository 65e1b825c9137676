// Writes the `Plan` that kernels/cuda/device/blocked.cuh runs.
#include <fmt/format.h>

#include "kernels/cuda/codegen/code.hpp"
#include "support/text.hpp"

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
                        read.input, read.offset[0], read.offset[1], read.offset[2]);
  }
  for (const Box& cell : tiles({{}, {shape.cells, shape.rows, 1}}, {1, 1, 1})) {
    Names arguments{fmt::format("tile.template site<Near, {}, {}>(Lag, Step)", cell.lo[0], cell.lo[1])};
    for (const Tap& tap : taps) arguments.push_back(names.at({tap.input, tap.offset + cell.lo}));
    for (std::size_t k = 0; k < stage.results.size(); ++k) {
      arguments.push_back(fmt::format("tile.template result<Out{}>({}, {})", k, cell.lo[0], cell.lo[1]));
    }
    text += fmt::format("    {}({});\n", function, joined(arguments));
  }
  return text;
}

std::string stage_code(CodeContext& context, const Stage& stage, const BlockedPlan& plan,
                       const std::string& name) {
  const int dims = plan.pipeline->dims;
  const TileShape& shape = plan.shape;
  const auto& [inner, edge] = context.design.forms.at(&stage);
  Names parameters{"Faces Near", "int Lag", "int Step"};
  for (std::size_t k = 0; k < stage.inputs.size(); ++k) parameters.push_back(fmt::format("class In{}", k));
  for (std::size_t k = 0; k < stage.results.size(); ++k) parameters.push_back(fmt::format("class Out{}", k));
  std::string text = cell_function(context.design.graph, inner, dims, name + "_inner", context.parameters);
  text += cell_function(context.design.graph, edge, dims, name + "_edge", context.parameters);
  return text + fmt::format(
                    "template <{}, class Tile>\nHC_INLINE void {}(Tile& tile) {{\n  if constexpr (Near != "
                    "Faces::None) {{\n{}  }} else {{\n{}  }}\n}}\n\n",
                    joined(parameters), name, patch_body(stage, edge, dims, shape, name + "_edge"),
                    patch_body(stage, inner, dims, shape, name + "_inner"));
}

/// One turn: every value gains a plane.
class TurnWriter {
 public:
  TurnWriter(const DesignContext& context, const BlockedPlan& plan) : context_(context), plan_(plan) {}

  std::string write(const std::map<const Stage*, std::string>& names) {
    const Pass& pass = plan_.pipeline->pass;
    for (const ValueId input : pass.inputs) share(input);
    for (const Task& task : pass.tasks) {
      compute(task, names.at(task.stage));
      for (const ValueId value : task.writes) {
        share(value);
        if (pass.values[value].array >= 0)
          text_ += fmt::format("    tile.template store<Out{}, Near>();\n", value.number);
      }
    }
    // The next turn must not overwrite a slot that a slower warp has still to read.
    if (std::ranges::any_of(read_since_barrier_,
                            [&](ValueId value) { return shared_first_.contains(value); }))
      barrier();
    return text_;
  }

 private:
  void share(ValueId value) {
    if (plan_.held[value].reach == 0) return;
    text_ += fmt::format("    tile.template share<V{}>();\n", value.number);
    shared_.push_back(fmt::format("V{}", value.number));
    const auto is_shared = [](const HeldValue& held) { return held.reach > 0; };
    if (plan_.cluster() > 1 && std::ssize(shared_) == std::ranges::count_if(plan_.held, is_shared))
      text_ += fmt::format("    tile.template post<{}>();\n", joined(shared_));
    shared_since_barrier_.insert(value);
    if (!has_barrier_) shared_first_.insert(value);
  }

  void barrier() {
    text_ += "    tile.barrier();\n";
    has_barrier_ = true;
    shared_since_barrier_.clear();
    read_since_barrier_.clear();
  }

  void compute(const Task& task, const std::string& name) {
    Names arguments{"Near", std::to_string(plan_.pipeline->front.lag_of(task)), std::to_string(task.step)};
    std::set<ValueId> read;
    for (int input = 0; input < std::ssize(task.reads); ++input) {
      const ValueId value = task.reads[input];
      arguments.push_back(fmt::format("V{}", value.number));
      const std::set<int> ages = shared_ages(context_, *plan_.pipeline, task, input);
      if (!ages.empty()) read.insert(value);
      if (shared_since_barrier_.contains(value) && ages.contains(plan_.held[value].shared_age)) barrier();
    }
    read_since_barrier_.merge(read);
    for (const ValueId value : task.writes) arguments.push_back(fmt::format("V{}", value.number));
    text_ += fmt::format("    {}<{}>(tile);\n", name, joined(arguments));
  }

  const DesignContext& context_;
  const BlockedPlan& plan_;
  std::string text_;
  Names shared_;
  bool has_barrier_ = false;
  /// The values that are shared before the turn's first barrier.
  std::set<ValueId> shared_first_;
  std::set<ValueId> shared_since_barrier_;
  std::set<ValueId> read_since_barrier_;
};

std::string values_code(const BlockedPlan& plan) {
  const Pass& pass = plan.pipeline->pass;
  std::string text;
  for (const ValueId value : plan.held.ids()) {
    const HeldValue& held = plan.held[value];
    text += fmt::format("  using V{} = Held<{}, {}, {}, {}, {}, {}>;\n", value.number, held.first,
                        plan.pipeline->front.windows[value].lag, held.reach, held.shared_age, held.slots,
                        held.shared_at);
  }
  std::string inputs;
  for (const ValueId input : pass.inputs) {
    inputs +=
        fmt::format("    visit(Fetched<V{}, {}, {}, {}, {}, {}>{{}});\n", input.number,
                    storage_type(pass, input), pass.values[input].array, pass.values[input].halo != Extent{},
                    plan.held[input].queue_at, plan.pipeline->is_handed_on(input));
  }
  std::string outputs;
  for (const ValueId output : pass.outputs) {
    text += fmt::format("  using Out{0} = Stored<V{0}, {1}, {2}, {3}>;\n", output.number,
                        pass.values[output].array, plan.held[output].queue_at, plan.pipeline->delay(output));
    outputs += fmt::format("    visit(Out{}{{}});\n", output.number);
  }
  return text + fmt::format(R"(  using Loader = {}<Plan>;

  template <class Visit>
  static HC_INLINE void each_input(const Visit& visit) {{
{}  }}
  template <class Visit>
  static HC_INLINE void each_output(const Visit& visit) {{
{}  }})",
                            plan.pipeline->dims == 2 ? "StripLoader" : "PatchLoader", inputs, outputs);
}

std::string tile_code(CodeContext& context, const BlockedPlan& plan, bool is_for_ends) {
  const Pipeline& pipeline = *plan.pipeline;
  const TileShape& shape = plan.shape;
  std::string text;
  std::map<const Stage*, std::string> names;
  Index margin_z = 1;
  for (const Task& task : pipeline.pass.tasks) {
    const auto [named, is_new] = names.emplace(task.stage, fmt::format("stage{}", names.size()));
    if (is_new) text += stage_code(context, *task.stage, plan, named->second);
    margin_z = std::max(margin_z, upright(task.stage->reach(), pipeline.dims)[2]);
  }
  const auto [below, above] = plan.halo;
  Domain domain = upright_domain(context.program.grid, pipeline.dims);
  if (plan.ends) domain.periodic[2] = true;
  return text + fmt::format(R"(struct Plan : Types {{
{}  static constexpr int cells = {}, rows = {}, lanes = {}, bands = {}, prefetch = {}, unroll = {};
  static constexpr int below_x = {}, below_y = {}, below_z = {}, above_x = {}, above_y = {}, above_z = {};
  static constexpr int margin_z = {}, period_x = {}, period_y = {};
  static constexpr int arrays = {}, planes = {}, longest_lag = {};
  static constexpr int segments = {}, segment_lag = {}, steps = {};
  static constexpr int cluster = {}, mailboxes_at = {}, mail_bytes = {};
  static constexpr bool has_ends = {}, is_for_ends = {};
{}{}
  template <Faces Near, class Tile>
  static HC_INLINE void advance(Tile& tile) {{
{}  }}
}};
)",
                            space_code(domain), shape.cells, shape.rows, shape.lanes, plan.bands(),
                            shape.prefetch, shape.unroll, below[0], below[1], below[2], above[0], above[1],
                            above[2], margin_z, plan.period[0], plan.period[1], pipeline.pass.arrays(),
                            plan.planes, pipeline.longest_lag(), pipeline.segments, pipeline.segment_lag(),
                            pipeline.pass.tasks.back().step + 1, plan.cluster(), plan.mailboxes_at,
                            plan.mail_bytes, plan.ends != nullptr, is_for_ends,
                            plan.ends ? "  using Ends = ends::Plan;\n" : "", values_code(plan),
                            TurnWriter(context.design, plan).write(names));
}

}  // namespace

std::string plan_code(CodeContext& context, const Pass& /*pass*/, const BlockedPlan& plan) {
  const std::string ends =
      plan.ends ? "namespace ends {\n\n" + tile_code(context, *plan.ends, true) + "\n}  // namespace ends\n\n"
                : "";
  return ends + tile_code(context, plan, false);
}

}  // namespace halocline
