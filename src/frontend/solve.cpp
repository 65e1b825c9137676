#include "frontend/solve.hpp"

#include <fmt/format.h>

#include "frontend/krylov.hpp"
#include "frontend/linear.hpp"
#include "frontend/noise.hpp"
#include "frontend/operator_shape.hpp"
#include "frontend/walls.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// The two sides of an equation, lowered with a version of its own for the unknown field.
class Equation {
 public:
  Equation(Draft& draft, StageWriter& writer, const Statement& statement, VersionId unknown)
      : draft_(draft),
        graph_(draft.program.graph),
        writer_(writer),
        name_(statement.targets[0].text),
        unknown_(unknown) {
    const Expr& left = statement.values[0];
    const Expr& right = statement.values[1];
    const NodeId lowered = checked(left);
    difference_ = difference(lowered, checked(right));
    if (!form_of(difference_).has_unknowns()) {
      throw ExpressionError(statement.targets[0].span,
                            fmt::format("this equation has no term in '{0}'; a local keeps the values that "
                                        "'{0}' had on the local's line",
                                        name_));
    }
    // Weights that are rounded to f32 would not sum to 0, and a singular system would not be seen to be one.
    const bool is_wide = draft.program.precision == Precision::F64;
    const NodeId wide_left = is_wide ? no_node : writer.lower_widely(left);
    factors_ = form_of(is_wide ? difference_ : difference(wide_left, writer.lower_widely(right))).factors();
  }

  [[nodiscard]] const std::map<Offset, NodeId>& factors() const { return factors_; }

  /// The right side less the left, for values in another version.
  [[nodiscard]] Formula residual_of(VersionId values) const {
    return -Formula(graph_, graph_.rewrite(difference_, [&](const Node& leaf) {
      return is_unknown(leaf) ? graph_.load(values, leaf.type, leaf.offset) : graph_.insert(leaf);
    }));
  }

  /// What a correction adds to the left side less the right.
  [[nodiscard]] Formula applied_to(VersionId correction) const {
    return {graph_, form_of(difference_).homogeneous([&](const Node& leaf) {
              return graph_.load(correction, leaf.type, leaf.offset);
            })};
  }

 private:
  [[nodiscard]] bool is_unknown(const Node& leaf) const {
    return leaf.op == Op::Load && leaf.version() == unknown_;
  }
  [[nodiscard]] LinearForm form_of(NodeId root) const {
    return {graph_, root, std::bind_front(&Equation::is_unknown, this)};
  }

  NodeId difference(NodeId left, NodeId right) {
    return placed(graph_, graph_.apply(Op::Sub, left, right), draft_.program.field_of(unknown_).stagger);
  }

  /// Of the expression that was lowered last.
  [[nodiscard]] bool is_linear(NodeId root) const {
    return form_of(root).is_linear() && std::ranges::none_of(writer_.reduced(), [&](NodeId operand) {
             return form_of(operand).has_unknowns();
           });
  }

  NodeId checked(const Expr& side) {
    const NodeId node = writer_.lower_checked(side);
    if (!is_linear(node)) refuse(side);
    return node;
  }

  /// Names the smallest part of `term` that is not linear.
  [[noreturn]] void refuse(const Expr& term) {
    const bool ends_with_name =
        term.kind == Expr::Kind::Subscript || term.name == "convolve" || term.name == "correlate";
    for (const Expr& part : std::span(term.operands).first(ends_with_name ? 1 : term.operands.size())) {
      if (!is_linear(writer_.lower(part))) refuse(part);
    }
    const bool reduces = form_of(writer_.lower(term)).is_linear();
    throw ExpressionError(
        term.span,
        fmt::format("this term {1} '{0}', which 'solve' cannot take; use a local with the present values "
                    "of '{0}' in it, and solve within 'repeat'",
                    name_, reduces ? "is a reduction of" : "is not linear in"));
  }

  Draft& draft_;
  Graph& graph_;
  StageWriter& writer_;
  std::string name_;
  VersionId unknown_;
  NodeId difference_ = no_node;
  std::map<Offset, NodeId> factors_;
};

FieldId field_to_solve(const Draft& draft, const Token& target) {
  const auto field = draft.program.find_field(target.text);
  if (!field) {
    throw ExpressionError(target.span,
                          fmt::format("only a field can be solved for, and '{}' is not one{}", target.text,
                                      suggestion(target.text, draft.program.field_names())));
  }
  if (std::ranges::max(draft.program.grid.domain.size) > limits::solved_axis_length)
    throw ExpressionError(target.span,
                          fmt::format("'solve' takes axes of at most {} cells", limits::solved_axis_length));
  return *field;
}

void add_correction_field(Draft& draft, FieldId solved, const Span& span) {
  if (draft.corrections.contains(solved)) return;
  Graph& graph = draft.program.graph;
  const Field& like = draft.program.fields[solved];
  Field field{.name = like.name + "'", .stagger = like.stagger, .assigned = true, .is_internal = true};
  for (const Side side : sides(draft.program.grid.dims)) {
    const Face& face = like.boundary[side];
    if (face.ghost == no_node) continue;
    const LinearForm ghost(graph, face.ghost, [](const Node& leaf) { return leaf.op == Op::Image; });
    field.boundary[side] = {
        .fold = face.fold,
        .ghost = ghost.homogeneous([&](const Node& image) { return graph.insert(image); }),
        .is_condition = face.is_condition};
  }
  draft.corrections[solved] = draft.program.fields.add(field);
  copy_walls_without_values(draft, solved, draft.corrections[solved], span);
}

std::vector<NodeId> coefficients_of(const OperatorShape& shape) {
  std::vector<NodeId> all{shape.mass, shape.is_tied};
  for (const auto* links : {&shape.below, &shape.above}) all.insert(all.end(), links->begin(), links->end());
  return all;
}

/// The solve that an earlier copy of the statement, or another with the same operator, has added; or a new
/// one.
SolveId solve_for(Draft& draft, FieldId field, const OperatorShape& shape, std::size_t statement) {
  Program& program = draft.program;
  const KrylovMethod method = shape.is_symmetric ? KrylovMethod::ConjugateGradients : KrylovMethod::Bicgstab;
  for (const SolveId id : draft.solves.ids()) {
    SolveRecord& record = draft.solves[id];
    if (program.solves[id].method != method || program.solves[id].field != field) continue;
    if (!record.statements.contains(statement) &&
        std::ranges::count(record.operators, coefficients_of(shape)) == 0)
      continue;
    record.statements.insert(statement);
    return id;
  }
  draft.solves.add({.statements = {statement}});
  return program.solves.add({field, method, shape.unknowns});
}

/// The `part` for `Mark::Build`. It notes what the operator changes with.
int operator_number(Draft& draft, SolveId id, const std::vector<NodeId>& coefficients) {
  Program& program = draft.program;
  Solve& solve = program.solves[id];
  for (const NodeId one : program.graph.reachable(coefficients)) {
    const Node& node = program.graph[one];
    const bool is_dt = node.op == Op::Scalar && program.adaptive && node.scalar() == program.adaptive->clock;
    const bool moves = node.op == Op::Load && (program.field_of(node.version()).assigned ||
                                               has_moving_ghosts(program, program.field_of(node.version())));
    if (node.op == Op::Load || node.op == Op::Random) solve.is_uniform = {};
    if (node.op == Op::Position) solve.is_uniform[node.id] = false;
    solve.follows_dt = solve.follows_dt || is_dt;
    solve.varies = solve.varies || moves || node.op == Op::Step || node.op == Op::Random ||
                   (node.op == Op::Scalar && !is_dt);
  }
  std::vector<std::vector<NodeId>>& known = draft.solves[id].operators;
  const auto number = std::ranges::find(known, coefficients) - known.begin();
  if (number == std::ssize(known)) known.push_back(coefficients);
  return solve.varies ? Control::varying : static_cast<int>(number);
}

/// For an operator that may be singular, the scalar "anchor" is then 0 if it is.
void write_hierarchy(Program& program, SolveWriter& writer, const OperatorShape& shape, int number) {
  const int dims = program.grid.dims;
  const Formula is_tied = writer.of(shape.is_tied);
  writer.mark(Mark::Build, {}, number);
  Formula largest = writer.of(shape.mass);
  std::vector<SolveWriter::Sum> sums;
  std::vector<Formula> strengths;
  for (int axis = 0; axis < dims; ++axis) {
    largest = larger(largest, larger(writer.of(shape.below[axis]), writer.of(shape.above[axis])));
    sums.push_back({fmt::format("links {}", axis),
                    where(is_tied, writer.of(shape.below[axis]) + writer.of(shape.above[axis]), 0)});
    strengths.push_back(writer.scalar(sums.back().name));
  }
  sums.push_back({"largest", where(is_tied, largest, 0), Reduction::Maximum});
  // Where the operator is not symmetric, a cell that keeps its value may still be read.
  const Formula anchor = where(is_tied, writer.of(shape.anchor), shape.is_symmetric ? 0 : 1);
  if (shape.may_be_singular) sums.push_back({"anchor", anchor, Reduction::Maximum});
  writer.reduce(sums);
  writer.mark(Mark::Strengths, strengths, number);

  // The levels are in f32, so their numbers are scaled to about 1.
  const Formula scale = where(writer.scalar("largest") > 0, writer.number(1) / writer.scalar("largest"), 0);
  const auto scaled = [&](NodeId node) { return scale * writer.of(node); };
  for (int axis = 0; axis < dims; ++axis) {
    writer.mark(Mark::Feed, {writer.store(scaled(shape.above[axis]))}, fed_above + axis);
    // Of symmetric links, only the wall before the first cell is still missing.
    if (!shape.is_symmetric || !program.grid.domain.periodic[axis])
      writer.mark(Mark::Feed, {writer.store(scaled(shape.below[axis]))}, fed_below + axis);
  }
  writer.mark(Mark::Feed, {writer.store(scaled(shape.mass))}, fed_masses);
  writer.mark(Mark::Coarsen);
}

/// The cycle's rounding to f32, times a strong link, can be far larger than the residual. BiCGStab would
/// follow that noise, unless it takes each row relative to its diagonal.
Formula row_emphasis(SolveWriter& writer, const Solve& solve, const OperatorShape& shape) {
  constexpr double most = 1e12;
  if (!solve.has_uneven_coefficients()) return writer.number(1);
  Formula diagonal = writer.of(shape.mass);
  for (const auto* links : {&shape.below, &shape.above}) {
    for (const NodeId link : *links) diagonal = diagonal + writer.of(link);
  }
  const Formula largest = writer.scalar("largest");
  return writer.store(where(most * diagonal > largest, largest / diagonal, most)).wide();
}

/// From the field's present values to the solution.
Formula write_iteration(Program& program, SolveWriter& writer, const Equation& equation,
                        const OperatorShape& shape, Formula present, const Solve& solve) {
  const SolverSettings settings = program.fields[solve.field].solver_settings();
  const Formula weight = writer.of(shape.weight);
  Formula unknowns = where(writer.of(shape.is_tied), weight, 0);
  if (program.graph.has_data(unknowns.node())) unknowns = writer.store(unknowns).wide();
  const std::vector starts =
      writer.store({{writer.field(), present}, {writer.field(), where(unknowns, writer.number(0), present)}});
  const auto raw_residual = [&](Formula values) {
    return where(unknowns, equation.residual_of(writer.version_of(values)).wide(), 0);
  };

  std::optional<Formula> over_weights;
  std::array means{writer.number(0), writer.number(0)};
  if (shape.may_be_singular) {
    writer.reduce({{"weights", unknowns},
                   {"unknowns", unknowns > 0},
                   {"sum of present", weight * raw_residual(starts[0])},
                   {"sum of zeros", weight * raw_residual(starts[1])}});
    const Formula weights = writer.scalar("weights");
    writer.set("over weights", where(writer.scalar("anchor") > 0, writer.number(0),
                                     where(weights > 0, writer.number(1) / weights, 0)));
    over_weights = writer.scalar("over weights");
    means = {writer.scalar("sum of present") * *over_weights, writer.scalar("sum of zeros") * *over_weights};
  }
  const auto residual = [&](Formula values, Formula mean) {
    return where(unknowns, raw_residual(values) - mean, 0);
  };
  writer.reduce({{"of present", square(residual(starts[0], means[0]))},
                 {"of zeros", square(residual(starts[1], means[1]))}});

  // A right side that is all mean leaves only its rounding, which nothing can be solved for.
  const double rounding = program.precision == Precision::F32 ? 0x1p-21 : 0x1p-50;
  Formula reference = writer.scalar("of zeros");
  if (over_weights)
    reference =
        larger(reference, square(rounding / settings.tolerance * means[1]) * writer.scalar("unknowns"));
  // From a guess that is far worse than zeros, rounding would keep the tolerance out of reach.
  constexpr double far_worse = 1e4;
  const Formula takes_zeros = writer.scalar("of present") > far_worse * writer.scalar("of zeros");
  const Formula guess = writer.store({{writer.field(), where(takes_zeros, starts[1], starts[0])}})[0];
  const Formula first_residual = weight * residual(guess, where(takes_zeros, means[1], means[0]));
  const LinearSystem system{.apply =
                                [&](Formula correction) {
                                  return where(writer.of(shape.is_pinned), writer.number(0),
                                               weight * equation.applied_to(writer.version_of(correction)));
                                },
                            .weight = weight,
                            .unknowns = unknowns,
                            .has_holes = shape.has_holes,
                            .over_weights = over_weights,
                            .target = settings.tolerance * settings.tolerance * reference,
                            .most_iterations = settings.most_iterations};
  const Formula solution = shape.is_symmetric
                               ? write_conjugate_gradients(writer, system, guess, first_residual)
                               : write_bicgstab(writer, system, guess, first_residual,
                                                writer.of(uniform_noise(program, program.precision)),
                                                row_emphasis(writer, solve, shape));
  const Formula squares = writer.scalar(residual_squares);
  writer.mark(Mark::Verdict,
              {squares.apply(Op::AtMost, system.target.node()), where(squares, sqrt(squares / reference), 0),
               writer.number(infinity()) > writer.scalar("of present") + reference});
  if (!over_weights) return solution;
  writer.reduce({{"solution", where(unknowns, solution.wide(), 0)}});
  const Formula mean = where(*over_weights > 0, writer.scalar("solution") / writer.scalar("unknowns"), 0);
  return writer.store({{writer.field(), where(unknowns, solution - mean, solution)}})[0];
}

}  // namespace

void write_solve(Draft& draft, StageWriter& writer, const Statement& statement, double time) {
  Program& program = draft.program;
  const FieldId field = field_to_solve(draft, statement.targets[0]);
  const NodeId present = draft.load(writer.now[field]);
  draft.unknown = writer.now[field] = draft.new_version(field, time);
  const Equation equation(draft, writer, statement, draft.unknown);
  add_correction_field(draft, field, statement.targets[0].span);
  const OperatorShape shape = shape_of(program, {field, time, equation.factors()});
  const SolveId id = solve_for(draft, field, shape, statement.targets[0].span.begin);
  program.solves[id].has_holes |= shape.has_holes;
  program.solves[id].has_lopsided_wall |= shape.has_lopsided_wall;
  SolveWriter stages(draft, writer, id, time);
  write_hierarchy(program, stages, shape, operator_number(draft, id, coefficients_of(shape)));
  writer.now[field] = stages.version_of(
      write_iteration(program, stages, equation, shape,
                      stages.of(draft.pinned(field, present, present, time)), program.solves[id]));
}

}  // namespace halocline
