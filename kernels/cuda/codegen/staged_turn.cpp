// Writes one turn of kernels/cuda/device/staged.cuh.
#include "kernels/cuda/codegen/staged_turn.hpp"

#include <fmt/format.h>

#include "kernels/cuda/codegen/staged_reads.hpp"
#include "transforms/edges.hpp"
#include "transforms/variation.hpp"

namespace halocline {
namespace {

/// The dearest part of a sample that is the same for all its cells, such as a wavelet; or `no_node`.
NodeId common_part(const Graph& graph, NodeId sample) {
  constexpr int least_cost = 20;
  const auto is_common = [&](NodeId id) {
    return graph[id].type == Precision::F64 && !graph.has_data(id) && !graph.uses({id}, Op::Position) &&
           !graph.uses({id}, Op::Near);
  };
  const std::vector<NodeId> parts = largest_parts(graph, {sample}, is_common);
  const auto cost = [&](NodeId id) { return whole_cost(graph, id); };
  const auto dearest = std::ranges::max_element(parts, {}, cost);
  return dearest != parts.end() && cost(*dearest) >= least_cost ? *dearest : no_node;
}

class StagedTurnWriter {
 public:
  StagedTurnWriter(CodeContext& context, const StagedPlan& plan)
      : context_(context), plan_(plan), staged_(*plan.staged), pass_(staged_.pass), lists_(pass_.lists()) {}

  StagedTurn write() {
    if (staged_.is_flat) begin_flat_turn();
    each_held([&](ValueId value, int deal, Ages held) {
      add("    Cells {}[rows];\n", youngest_plane(value, deal));
      if (held.oldest > held.youngest)
        turn_.registers += fmt::format("    Cells {}[{}][rows];\n", youngest_plane(value, deal),
                                       held.oldest - held.youngest);
    });
    for (int phase = 0; phase < plan_.phases; ++phase) {
      if (phase > 0) end_phase(phase - 1);
      for (int deal = 0; deal < plan_.deals; ++deal) {
        for (std::size_t task = 0; task < pass_.tasks.size(); ++task) {
          if (plan_.tasks[task].phase == phase && !plan_.tasks[task].warps[deal].empty())
            write_task(task, deal);
        }
      }
    }
    each_held([&](ValueId value, int deal, Ages held) {
      if (held.oldest == held.youngest) return;
      load_youngest(value, deal);
      add("    push(older.{0}, {0});\n", youngest_plane(value, deal));
    });
    return std::move(turn_);
  }

 private:
  template <class... Values>
  void add(fmt::format_string<Values...> form, Values&&... values) {
    turn_.body += fmt::format(form, std::forward<Values>(values)...);
  }

  void each_held(const std::function<void(ValueId, int, Ages)>& visit) const {
    for (const ValueId value : pass_.values.ids()) {
      for (int deal = 0; deal < plan_.deals; ++deal) {
        if (const Ages held = plan_.values[value].held[deal]; !held.empty()) visit(value, deal, held);
      }
    }
  }

  void load_youngest(ValueId value, int deal) {
    const int age = plan_.values[value].held[deal].youngest;
    if ((age == 0 && !pass_.is_input(pass_.values[value])) || !loaded_.emplace(value, deal).second) return;
    add("    if (tile.template is_in<{}, V{}>()) {{\n", deal, value.number);
    for (int row = 0; row < plan_.shape.rows; ++row) {
      add("      {0}[{1}] = tile.template shared<{2}, V{3}, {4}, 0, {1}>();\n", youngest_plane(value, deal),
          row, deal, value.number, age);
    }
    add("    }}\n");
  }

  void end_phase(int phase) {
    Names mirrors;
    for (const ValueId id : pass_.values.ids()) {
      const Value& value = pass_.values[id];
      if (plan_.values[id].phase != phase || pass_.is_input(value) ||
          staged_.ghosts[id] != StagedPass::Ghosts::Mirrored)
        continue;
      mirrors.push_back(fmt::format("Mirrored<V{}, Rules{}, {}>{{{}}}", id.number, value.field.number,
                                    zone_type(0, upright(value.read, staged_.dims)), value.time));
    }
    add("    tile.barrier();\n");
    if (!mirrors.empty())
      add("    if (tile.has_side_ghosts()) {{\n      tile.mirror_ghosts({});\n      tile.barrier();\n    "
          "}}\n",
          joined(mirrors, ",\n                         "));
  }

  /// The site and the reads of one cell of the patch, for one form of the task's stage.
  [[nodiscard]] Names arguments(std::size_t number, int deal, const Stage& form, Offset cell,
                                const std::map<Tap, std::string>& names) const {
    const Task& task = pass_.tasks[number];
    Names all{
        fmt::format("tile.template site<{}, T{}>({}, {}, {})", deal, number, cell[0], cell[1], task.step)};
    for (const auto& [input, offset] : taps_of_form(*task.stage, form, staged_.dims)) {
      const Offset at = offset + cell;
      const Index patch = floor_div(at[0], plan_.shape.cells);
      all.push_back(
          fmt::format("{}[{}]", names.at({input, {patch, at[1], at[2]}}), at[0] - patch * plan_.shape.cells));
    }
    return all;
  }

  std::string function_for(const Stage& form) {
    const auto [known, is_new] =
        functions_.try_emplace({form.kind, form.roots()}, fmt::format("stage{}", functions_.size()));
    if (is_new) {
      // A source's wavelet is long, and seldom called.
      constexpr int longest_inlined = 20;
      turn_.functions +=
          cell_function(context_.design.graph, form, staged_.dims, known->second, context_.parameters,
                        form.stores() || form.cost <= longest_inlined ? "HC_INLINE" : "HC_OUTLINE");
    }
    return known->second;
  }

  void compute_patch(std::size_t number, int deal, const Stage& form, const std::map<Tap, std::string>& names,
                     bool is_hopeful = false) {
    for_each_cell({{}, {plan_.shape.cells, plan_.shape.rows, 1}}, [&](Offset cell) {
      Names all = arguments(number, deal, form, cell, names);
      if (is_hopeful) all[0] = fmt::format("HopefulSite{{{}, is_sure}}", all[0]);
      for (std::size_t k = 0; k < form.results.size(); ++k)
        all.push_back(fmt::format("r{}[{}][{}]", k, cell[1], cell[0]));
      add("      {}({});\n", function_for(form), joined(all));
    });
  }

  [[nodiscard]] std::ptrdiff_t list_number(const Stage& stage) const {
    return std::ranges::find(lists_, stage.results.back().list()) - lists_.begin();
  }

  [[nodiscard]] std::string in_list(std::size_t number, int deal) const {
    return fmt::format("tile.template in_list<{}, T{}>({})", deal, number,
                       list_number(*pass_.tasks[number].stage));
  }

  [[nodiscard]] std::string find_listed(std::size_t number, int deal) const {
    return fmt::format("{}.listed({})", in_list(number, deal),
                       pass_.tasks[number].stage->kind == StageKind::Sample);
  }

  /// A flat tile's cells are the same for all steps, and can be looked up while the last kernel still runs.
  void begin_flat_turn() {
    std::set<std::pair<std::ptrdiff_t, int>> known;
    for (std::size_t task = 0; task < pass_.tasks.size(); ++task) {
      for (int deal = 0; deal < plan_.deals && !pass_.tasks[task].stage->stores(); ++deal) {
        const auto list = list_number(*pass_.tasks[task].stage);
        if (!plan_.tasks[task].warps[deal].empty() && known.emplace(list, deal).second)
          add("    const unsigned listed{}_{} = {};\n", list, deal, find_listed(task, deal));
      }
    }
    if (plan_.reads_memory()) add("    await_last_kernel();\n    admit_next_kernel();\n");
  }

  /// A source's stage, or a probe's, is computed only for the cells that are in its list.
  void visit_listed(std::size_t number, int deal, const StagedReads& reads) {
    const Task& task = pass_.tasks[number];
    const bool adds = task.stage->kind == StageKind::Source;
    Graph& graph = context_.design.graph;
    Stage sample = make_stage(graph, StageKind::Sample, {task.stage->results.back()});
    const auto list = list_number(*task.stage);
    add("      if (const unsigned listed = {}; __builtin_expect(listed != 0, 0)) {{\n{}",
        staged_.is_flat ? fmt::format("listed{}_{}", list, deal) : find_listed(number, deal), reads.loads);
    add("        const auto in = {};\n        const auto places = in.places();\n", in_list(number, deal));
    const NodeId common = common_part(graph, sample.results[0].node);
    if (common != no_node) {
      add("        double given;\n        {}(tile.template site<0, T{}>(0, 0, {}), given);\n",
          function_for(make_stage(graph, StageKind::Sample, {{common}})), number, task.step);
      substitute_in(graph, sample, {{common, graph.insert({.op = Op::Given})}});
    }
    if (!adds)
      add("        double* samples = in.list.samples.of(tile.template site<0, T{}>(0, 0, {}).step);\n",
          number, task.step);
    for_each_cell({{}, {plan_.shape.cells, plan_.shape.rows, 1}}, [&](Offset cell) {
      const std::string place = fmt::format("places.of[{}][{}]", cell[1], cell[0]);
      Names given = arguments(number, deal, sample, cell, reads.names);
      for (std::string& read : std::span(given).subspan(1)) read = fmt::format("kept_here({})", read);
      if (common != no_node) given.emplace_back("given");
      add("        if ((listed >> {} & 1) != 0{}) {{\n          double sample;\n          {}({}, "
          "sample);\n",
          cell[0] + cell[1] * plan_.shape.cells, adds ? "" : " && samples != nullptr", function_for(sample),
          joined(given));
      adds ? add("          r0[{}][{}] += Real(in.list.weights[{}] * sample);\n        }}\n", cell[1],
                 cell[0], place)
           : add("          samples[{}] = sample;\n        }}\n", place);
    });
    add("      }}\n");
  }

  void keep_result(std::size_t number, int deal, std::size_t result) {
    const ValueId id = pass_.tasks[number].writes[result];
    const Value& value = pass_.values[id];
    const StagedValue& kept = plan_.values[id];
    const StagedPass::Ghosts ghosts = staged_.ghosts[id];
    const bool sets_ends = !staged_.domain.periodic[2] && staged_.axes_with_ghosts >= staged_.dims;
    if (ghosts == StagedPass::Ghosts::Set || (ghosts == StagedPass::Ghosts::Mirrored && sets_ends))
      add("      tile.template set_ghosts<{}, T{}, Rules{}, {}>(r{}, {});\n", deal, number,
          value.field.number, ghosts == StagedPass::Ghosts::Set ? 0 : -1, result, value.time);
    for (int row = 0; row < plan_.shape.rows; ++row) {
      if (kept.slots > 0)
        add("      tile.template shared<{0}, V{1}, 0, 0, {2}>() = r{3}[{2}];\n", deal, id.number, row,
            result);
      if (kept.held[deal].has(0)) add("      {0}[{1}] = r{2}[{1}];\n", youngest_plane(id, deal), row, result);
    }
  }

  [[nodiscard]] bool has_own_patches(int deal) const {
    return deal * plan_.threads() < plan_.shape.columns * plan_.shape.bands;
  }

  /// It follows `StagedReads::loads`, in the same scope.
  void store_in_regions(std::size_t number, int deal) {
    for (const auto& [region, results] : regions_of(plan_, number)) {
      Names arrays;
      Names patches;
      for (const std::size_t k : results) {
        arrays.push_back(std::to_string(pass_.values[pass_.tasks[number].writes[k]].array));
        patches.push_back(fmt::format("r{}", k));
      }
      if (!results.empty() && has_own_patches(deal))
        add("      {}.template store<{}>({});\n", region_name(pass_, region), joined(arrays),
            joined(patches));
    }
  }

  void store_results(std::size_t number, int deal) {
    const Task& task = pass_.tasks[number];
    Names arrays;
    Names patches;
    if (!has_own_patches(deal)) return;
    for (std::size_t k = 0; k < task.writes.size(); ++k) {
      const Value& made = pass_.values[task.writes[k]];
      if (made.array < 0 || made.region) continue;
      arrays.push_back(std::to_string(made.array));
      patches.push_back(fmt::format("r{}", k));
    }
    if (!arrays.empty())
      add("      tile.template store<{}, T{}, {}>({});\n", deal, number, joined(arrays), joined(patches));
  }

  /// For each axis, the layers at its faces in which the task differs, or has cells of a region; -1 for none.
  [[nodiscard]] std::string special_layers(std::size_t number) const {
    Offset layers = pinned_layers(context_.design.graph, *pass_.tasks[number].stage);
    for (const auto& [region, results] : regions_of(plan_, number))
      layers = widest(layers, stored_layers(region, context_.program.grid.domain.size));
    layers = upright(layers, staged_.dims);
    for (Index& count : layers) count = count == 0 ? -1 : count;
    return fmt::format("{}, {}, {}", layers[0], layers[1], layers[2]);
  }

  /// Most patches take a quick form. Those near an edge take the stage whole, and so do those with doubtful
  /// quotients, as a second try.
  void compute_stored(std::size_t number, int deal, const StagedReads& reads) {
    Graph& graph = context_.design.graph;
    const Stage& stage = *pass_.tasks[number].stage;
    const bool is_pinned = has_pins(graph, stage);
    Names tests;
    if (is_pinned || !regions_of(plan_, number).empty())
      tests.push_back(fmt::format("!tile.template meets_faces<T{}, {}>()", number, special_layers(number)));
    if (!reads.is_clear.empty()) tests.push_back(reads.is_clear);
    if (tests.empty() && !staged_.divides[number]) {
      add("{}", reads.loads);
      compute_patch(number, deal, stage, reads.names);
      return;
    }
    add("      bool is_sure = {};\n      if (is_sure) {{\n{}", tests.empty() ? "true" : joined(tests, " && "),
        reads.quick_loads);
    compute_patch(number, deal, is_pinned ? away_from_edges(graph, stage) : stage, reads.names,
                  staged_.divides[number]);
    add("      }}\n      if (!is_sure) {{\n      forget_loads();\n{}", reads.loads);
    compute_patch(number, deal, stage, reads.names);
    store_in_regions(number, deal);
    add("      }}\n");
  }

  void write_task(std::size_t number, int deal) {
    const Task& task = pass_.tasks[number];
    const Stage& stage = *task.stage;
    const StagedReads reads = write_reads(context_.design, plan_, number, deal);
    for (const ValueId value : reads.youngest) load_youngest(value, deal);
    add("    if (tile.template makes<{}, T{}>()) {{\n", deal, number);
    for (std::size_t k = 0; k < task.writes.size(); ++k) add("      Cells r{}[rows];\n", k);
    if (stage.kind == StageKind::Source) {
      add("{}", reads.loads);
      compute_patch(number, deal, make_stage(context_.design.graph, StageKind::Store, {stage.results[0]}),
                    reads.names);
    }
    stage.stores() ? compute_stored(number, deal, reads) : visit_listed(number, deal, reads);
    if (stage.kind == StageKind::Source) store_in_regions(number, deal);
    store_results(number, deal);
    for (std::size_t k = 0; k < task.writes.size(); ++k) keep_result(number, deal, k);
    add("    }}\n");
  }

  CodeContext& context_;
  const StagedPlan& plan_;
  const StagedPass& staged_;
  const Pass& pass_;
  std::vector<ListId> lists_;
  StagedTurn turn_;
  std::map<std::pair<StageKind, std::vector<NodeId>>, std::string> functions_;
  std::set<std::pair<ValueId, int>> loaded_;
};

}  // namespace

StagedTurn write_turn(CodeContext& context, const StagedPlan& plan) {
  return StagedTurnWriter(context, plan).write();
}

}  // namespace halocline
