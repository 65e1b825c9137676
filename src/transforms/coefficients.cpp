#include "transforms/coefficients.hpp"

#include <bit>
#include <cmath>

#include "ir/reference.hpp"
#include "transforms/symmetry.hpp"
#include "transforms/variation.hpp"

namespace halocline {
namespace {

/// For each version that the setup makes, its value with the formulas of the others put in, where those are
/// read at the cell itself.
std::map<VersionId, NodeId> formulas_of(Program& program) {
  Graph& graph = program.graph = program.graph.with_more_room();
  std::map<VersionId, NodeId> formulas;
  for (const Stage& stage : program.setup.stages) {
    if (!stage.stores()) continue;
    for (const Result& result : stage.results) {
      if (program.versions[result.version()].region) continue;
      const NodeId formula = graph.rewrite(result.node, [&](const Node& leaf) {
        const bool is_known =
            leaf.op == Op::Load && leaf.offset == Offset{} && formulas.contains(leaf.version());
        return is_known ? formulas.at(leaf.version()) : graph.insert(leaf);
      });
      formulas[result.version()] = formula;
    }
  }
  return formulas;
}

/// A formula with a coordinate in it would keep a kernel from stepping on beyond the mirrors.
bool steps_between_mirrors(const Program& program) {
  std::vector<FieldId> fields;
  std::vector<const Stage*> stages;
  for (const Stage& stage : program.step.stages) {
    stages.push_back(&stage);
    for (const StageInput& input : stage.inputs) fields.push_back(program.versions[input.version].field);
  }
  const auto has_faces = [&](Side side) { return !program.grid.domain.periodic[side.axis]; };
  return std::ranges::any_of(sides(program.grid.dims), has_faces) &&
         keeps_images(program.graph, program, fields, stages);
}

/// Without a table, a dear formula would be computed on every step.
bool has_small_table(const Grid& grid, Variation of_axis) {
  constexpr Index longest_axis = Index{1} << 16U;
  return grid.dims > 1 && of_axis != otherwise_varying &&
         grid.domain.size[std::countr_zero(of_axis)] <= longest_axis;
}

/// The whole numbers from 0 up that a node can be. It is never -0.
struct WholeRange {
  double least = 0;
  double most = 1;
};

constexpr WholeRange any_byte{0, 255};

/// The comparisons, `and` and `or`.
constexpr bool gives_0_or_1(Op op) { return op >= Op::Less && op <= Op::Either; }

std::optional<WholeRange> range_of_function(Op op, WholeRange a, WholeRange b, WholeRange c) {
  switch (op) {
    case Op::Convert:
    case Op::Abs: return a;
    case Op::Add: return WholeRange{a.least + b.least, a.most + b.most};
    case Op::Sub: return WholeRange{a.least - b.most, a.most - b.least};
    case Op::Mul: return WholeRange{a.least * b.least, a.most * b.most};
    case Op::Fma: return WholeRange{a.least * b.least + c.least, a.most * b.most + c.most};
    case Op::Min:
    case Op::Max: return WholeRange{std::min(a.least, b.least), std::max(a.most, b.most)};
    default: return std::nullopt;
  }
}

/// Whether a formula surely gives whole numbers from 0 to 255. A parameter could be anything.
bool fits_a_byte(const Program& program, NodeId formula) {
  std::map<NodeId, WholeRange> known{{no_node, {}}};
  for (const NodeId id : program.graph.reachable({formula})) {
    Node node = program.graph[id];
    if (node.op == Op::Where)
      node = {.op = Op::Max, .operands = {node.operands[1], node.operands[2], no_node}};
    const auto [a, b, c] = node.operands;
    std::optional<WholeRange> range;
    if (gives_0_or_1(node.op) || node.op == Op::Near) {
      range = WholeRange{};
    } else if (node.op == Op::Constant && node.value == std::floor(node.value) && !std::signbit(node.value)) {
      range = {node.value, node.value};
    } else if (node.op == Op::Load && node.offset == Offset{} &&
               program.byte_inputs.contains(node.version())) {
      range = any_byte;
    } else if (known.contains(a) && known.contains(b) && known.contains(c)) {
      range = range_of_function(node.op, known[a], known[b], known[c]);
    }
    if (range && range->least >= any_byte.least && range->most <= any_byte.most) known[id] = *range;
  }
  return known.contains(formula);
}

bool can_level_off(const Graph& graph, NodeId root) {
  return std::ranges::any_of(graph.reachable({root}), [&](NodeId id) {
    const Op op = graph[id].op;
    return op == Op::Min || op == Op::Max || op == Op::Floor || gives_0_or_1(op);
  });
}

/// The longest run over which no part of the formula changes. Whether there is a result at all does not
/// depend on the values of parameters.
std::optional<PlaneRun> alike_planes(const Program& program, NodeId formula) {
  constexpr Index most_planes = Index{1} << 20U;
  const Graph& graph = program.graph;
  const int axis = program.grid.dims - 1;
  const Index planes = program.grid.domain.size[axis];
  const std::map<NodeId, Variation> variation = find_variation(graph, {formula});
  if (axis == 0 || planes > most_planes || variation.at(formula) >= otherwise_varying) return std::nullopt;
  const std::vector<NodeId> parts =
      largest_parts(graph, {formula}, [&](NodeId id) { return variation.at(id) == 1U << axis; });
  if (!std::ranges::all_of(parts, std::bind_front(can_level_off, std::cref(graph)))) return std::nullopt;
  std::vector<Offset> cells(planes);
  for (Index plane = 0; plane < planes; ++plane) cells[plane][axis] = plane;
  const std::vector<std::vector<double>> values = evaluate_at(graph, parts, cells, 0, program.scalars);
  PlaneRun longest;
  for (PlaneRun run; run.end < planes;) {
    const auto differs = [&](const auto& row) { return to_bits(row[run.end]) != to_bits(row[run.first]); };
    if (std::ranges::any_of(values, differs)) run.first = run.end;
    if (++run.end - run.first > longest.end - longest.first) longest = run;
  }
  return longest;
}

}  // namespace

std::map<VersionId, VersionId> fixed_coefficients(const Program& program) {
  std::map<VersionId, VersionId> all;
  if (!program.has_fixed_coefficients) return all;
  for (const auto& [to, from] : program.setup.carries) {
    if (!program.field_of(to).assigned && !program.versions[to].region) all[to] = from;
  }
  return all;
}

void inline_profiles(Program& program) {
  const std::map<VersionId, VersionId> coefficients = fixed_coefficients(program);
  if (coefficients.empty() || steps_between_mirrors(program)) return;
  const std::map<VersionId, NodeId> formulas = formulas_of(program);
  Graph& graph = program.graph;
  const std::vector<Stage*> stages = program.stepping_stages();
  std::unordered_map<NodeId, NodeId> replaced;
  for (const auto& [version, made] : coefficients) {
    if (!formulas.contains(made)) continue;
    const Variation bits = find_variation(graph, {formulas.at(made)}).at(formulas.at(made));
    // Beyond a face, a formula is not what the boundary rule gives.
    const auto reads_beside = [&, coefficient = version](const Stage* stage) {
      return stage->reads(coefficient) && stage->inputs[stage->input_index(coefficient)].extent != Extent{};
    };
    if ((bits == 0 || (std::has_single_bit(bits) && has_small_table(program.grid, bits))) &&
        std::ranges::none_of(stages, reads_beside))
      replaced[graph.load(version, program.precision)] = formulas.at(made);
  }
  for (Stage* stage : stages) substitute_in(graph, *stage, replaced);
}

void find_storage(Program& program) {
  const std::map<VersionId, VersionId> coefficients = fixed_coefficients(program);
  if (coefficients.empty()) return;
  const std::map<VersionId, NodeId> formulas = formulas_of(program);
  for (const auto& [version, made] : coefficients) {
    const NodeId formula =
        formulas.contains(made) ? formulas.at(made) : program.graph.load(made, program.precision);
    program.versions[version].storage = {fits_a_byte(program, formula), alike_planes(program, formula)};
  }
}

}  // namespace halocline
