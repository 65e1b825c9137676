#include "frontend/builder.hpp"

#include <fmt/format.h>

#include <utility>

#include "frontend/boundary_tables.hpp"
#include "frontend/symbolic.hpp"
#include "ir/reference.hpp"

namespace halocline {
namespace {

/// One on the axes where a cell lies beyond a face.
Offset overhang_of(const Domain& domain, const std::vector<Offset>& cells) {
  Offset overhang;
  for (const Offset& cell : cells) {
    for (int axis = 0; axis < max_axes; ++axis) {
      if (side_beyond(domain, axis, cell[axis])) overhang[axis] = 1;
    }
  }
  return overhang;
}

}  // namespace

ProgramBuilder::ProgramBuilder(Setting setting) : draft_{.setting = std::move(setting)} {
  draft_.program.precision = draft_.setting.precision;
  draft_.program.grid = draft_.setting.grid;
  draft_.program.order = draft_.setting.order;
  if (!draft_.setting.following_dt) return;
  draft_.program.adaptive = {.clock = ScalarId(0)};
  draft_.program.scalars = {draft_.setting.constants.at("dt"), 0, 0};
}

StageWriter& ProgramBuilder::writer(std::unique_ptr<StageWriter>& kept) {
  if (!kept) kept = std::make_unique<StageWriter>(draft_);
  return *kept;
}

void ProgramBuilder::add_table(const std::string& name, const std::vector<double>& values, double origin,
                               double spacing, bool is_parametric) {
  Graph& graph = draft_.program.graph;
  const auto number = [&](const char* role, double value) {
    return is_parametric ? graph.parameter(fmt::format("the {} of {}", role, name), value)
                         : graph.constant(value);
  };
  std::vector<double>& scalars = draft_.program.scalars;
  draft_.tables[name] = {ScalarId(scalars.size()), std::ssize(values), number("origin", origin),
                         number("spacing", spacing)};
  scalars.insert(scalars.end(), values.begin(), values.end());
}

FieldId ProgramBuilder::add_field(const std::string& name, Stagger stagger, bool assigned,
                                  const Region& region) {
  Program& program = draft_.program;
  const FieldId field =
      program.fields.add({.name = name, .stagger = stagger, .assigned = assigned, .region = region});
  program.fields[field].current = draft_.new_version(field, 0);
  for (int axis = 0; axis < max_axes; ++axis) program.grid.axes[axis].has_stagger |= stagger[axis];
  return field;
}

void ProgramBuilder::set_solver(FieldId field, double tolerance, Index most_iterations) {
  Program& program = draft_.program;
  const std::array outcome{program.new_scalar(), program.new_scalar(), program.new_scalar()};
  program.carried_scalars.insert(program.carried_scalars.end(), outcome.begin(), outcome.end());
  program.fields[field].solver = {tolerance, most_iterations, outcome[0], outcome[2]};
}

void ProgramBuilder::add_derived(const std::string& name, const Expr& value) { draft_.derived[name] = value; }

void ProgramBuilder::try_derived(const std::string& name) {
  StageWriter scratch(draft_);
  scratch.begin({.what = "a derived value"});
  scratch.lower(draft_.derived.at(name));
}

NodeId ProgramBuilder::boundary_value(const Expr& value, Side side) {
  Scope scope = draft_.constant_scope("a boundary value");
  scope.has_cells = true;
  scope.face = side;
  scope.lookup = [this, outer = scope.lookup](const Expr& name) {
    const auto field = draft_.program.find_field(name.name);
    return field ? draft_.load(draft_.program.fields[*field].current) : outer(name);
  };
  scope.on_table = [&](const std::string& table, NodeId argument) {
    draft_.boundary_tables.emplace(table, argument);
  };
  return Lowering(draft_.program.graph, draft_.program.grid, scope).lower(value);
}

void ProgramBuilder::set_rule(FieldId field, Side side, Rule rule) {
  Program& program = draft_.program;
  const Stagger stagger = program.fields[field].stagger;
  if (rule.is_inherited && rule.kind >= RuleKind::Dirichlet && !program.fields[field].assigned)
    rule = {RuleKind::Neumann, {program.graph.constant(0), no_node, no_node}};
  for (NodeId& value : rule.values) value = placed(program.graph, value, stagger);
  draft_.rules[{field, side.axis, side.high}] = rule;
  set_face(draft_, field, side, rule);
}

void ProgramBuilder::set_model(std::vector<Statement> statements, std::optional<Integrator> integrator) {
  statements_ = std::move(statements);
  has_equations_ = integrator.has_value();
  StageWriter& step = writer(step_);
  if (integrator) {
    Equations(draft_, step, statements_).integrate(*integrator);
  } else {
    step.begin({.what = "the model", .place = "model", .fuses = true});
    for (const Statement& statement : statements_) step.write(statement, 1);
    step.check_locals_were_read();
  }
  // A source adds in place, so its field needs a version of its own, at the step's end.
  for (const FieldId field : step.now.ids()) {
    if (draft_.program.fields[field].assigned && step.now[field] == draft_.program.fields[field].current) {
      step.assign({{field, draft_.load(step.now[field])}}, 1);
    }
  }
}

void ProgramBuilder::add_source(FieldId field, const std::vector<Position>& points, const Expr& value) {
  Program& program = draft_.program;
  Graph& graph = program.graph;
  const Stagger stagger = program.fields[field].stagger;
  StageWriter& step = writer(step_);
  step.begin({.what = "a source", .place = fmt::format("sources.{}", injections_.size()), .fuses = true});
  const NodeId increment = graph.convert(placed(graph, step.lower_checked(value), stagger), Precision::F64);
  // Adding -0 changes no value, so pinned points need no resetting.
  const NodeId pinned =
      draft_.in_region(field, is_pinned(graph, program.grid, program.fields[field].boundary, 1), 1);
  const ListId list = program.cell_lists.next_id();
  step.add(StageKind::Sample, {{graph.apply(Op::Where, pinned, graph.constant(-0.0), increment), list}});
  injections_.push_back({draft_.load(step.now[field]), list});

  const Surroundings around = surroundings(program.grid, stagger, points, Overhang::ToLastCell);
  const std::vector<Offset>& cells = around.cells;
  std::vector<double> weights = around.cell_weights();
  double lost = 0;
  const std::vector<double> is_lost = evaluate_at(graph, {pinned}, cells, 0, program.scalars)[0];
  for (std::size_t k = 0; k < cells.size(); ++k) lost += is_lost[k] * weights[k];
  if (const double share = lost / static_cast<double>(points.size()); lost > 1e-6) {
    draft_.warnings.push_back(
        fmt::format("{:.3g}% of this source falls on points that the boundary rule of '{}' pins{}, and is "
                    "lost; move it a cell inside",
                    100 * share, program.fields[field].name,
                    program.fields[field].region ? " or outside its region" : ""));
  }
  program.cell_lists.add({cells, std::move(weights)});
}

void ProgramBuilder::end_step() {
  StageWriter& step = writer(step_);
  for (const Result& injection : injections_) step.add(StageKind::Inject, {injection});
  if (has_equations_) Equations(draft_, step, statements_).assign(1);
  draft_.program.step.stages = step.finish();
}

void ProgramBuilder::set_step_size(const Expr& wanted, Index every, double longest) {
  Program& program = draft_.program;
  StageWriter measure(draft_);
  measure.begin({.what = "the step size", .place = "time.dt", .widens = true});
  const NodeId node = measure.lower(wanted);
  if (program.graph.varies_over_grid(node)) {
    throw ExpressionError(wanted.span,
                          "the step size is one number, but this varies over the grid; reduce it with "
                          "minimum or maximum");
  }
  program.adaptive = {ScalarId(0), {measure.finish()}, node, every, longest};
}

void ProgramBuilder::add_probe(const std::string& name, std::vector<Position> points, const Expr& value,
                               Index every) {
  Program& program = draft_.program;
  StageWriter sampling(draft_);
  sampling.begin({.what = "a probe", .place = "probes." + name, .widens = true});
  const NodeId node = sampling.lower_checked(value);
  const Stagger stagger = stagger_of(program, node);
  const ListId list = program.cell_lists.next_id();
  auto [cells, interpolation] = surroundings(program.grid, stagger, points, Overhang::ToGhost);
  // A ghost is sampled by the rank that has the cell beside it.
  const Offset overhang = overhang_of(program.grid.domain, cells);
  sampling.add(StageKind::Sample, {{placed(program.graph, node, stagger), list}}, overhang);
  std::vector<Stage> stages = sampling.finish();
  for (StageInput& input : stages.back().inputs) input.extent = input.extent + both_ways(overhang);
  program.cell_lists.add({std::move(cells)});
  program.probes.push_back(
      {name, every, {std::move(stages)}, list, std::move(points), std::move(interpolation)});
}

void ProgramBuilder::add_diagnostic(const std::string& name, const Expr& value) {
  Program& program = draft_.program;
  const auto earlier_one = [&program](const Expr& used) -> std::optional<NodeId> {
    const auto earlier = std::ranges::find(program.diagnostics, used.name, &Diagnostic::name);
    if (earlier == program.diagnostics.end() || is_reserved(used.name)) return std::nullopt;
    return earlier->node;
  };
  StageWriter& measure = writer(measure_);
  measure.begin(
      {.what = "a diagnostic", .place = "diagnostics." + name, .widens = true, .extra = earlier_one});
  const NodeId node = measure.lower(value);
  if (program.graph.varies_over_grid(node)) {
    throw ExpressionError(value.span,
                          "a diagnostic is one number, but this varies over the grid; reduce it with sum, "
                          "mean, minimum or maximum");
  }
  program.diagnostics.push_back({name, node});
}

void ProgramBuilder::set_stop(const Expr& condition) {
  Program& program = draft_.program;
  Scope scope = draft_.constant_scope("'stop', which tests the names under [diagnostics]");
  scope.lookup = [&, outer = scope.lookup](const Expr& name) -> std::optional<NodeId> {
    const auto found = std::ranges::find(program.diagnostics, name.name, &Diagnostic::name);
    return found == program.diagnostics.end() ? outer(name) : found->node;
  };
  scope.names = [&] {
    Names names;
    for (const Diagnostic& diagnostic : program.diagnostics) names.push_back(diagnostic.name);
    for (const auto& [name, value] : draft_.setting.constants) names.push_back(name);
    return names;
  };
  program.stop = Lowering(program.graph, program.grid, scope).lower(condition);
}

void ProgramBuilder::add_quantity(const std::string& name) {
  Program& program = draft_.program;
  if (const auto field = program.find_field(name)) {
    program.quantities.push_back({name, program.fields[*field].stagger, program.fields[*field].current});
    return;
  }
  StageWriter making(draft_);
  making.begin({.what = "an output"});
  const NodeId node = making.lower_checked(name_at(name, {}));
  const Stagger stagger = stagger_of(program, node);
  // No stage reads the version, so which field it counts under does not matter.
  const VersionId version = program.versions.add({FieldId(0)});
  making.add(StageKind::Store,
             {{program.graph.convert(placed(program.graph, node, stagger), program.precision), version}});
  program.quantities.push_back({name, stagger, version, {making.finish(), {{version, version}}}});
}

void ProgramBuilder::set_start(FieldId field, TimeLevel level, NodeId value) {
  StageWriter& setup = writer(setup_);
  const double time = level == TimeLevel::Current ? 0 : -1;
  const VersionId version = draft_.new_version(field, time);
  setup.add(StageKind::Store, {{draft_.pinned(field, value, value, time), version}});
  (level == TimeLevel::Current ? setup.now[field] : earlier_[field]) = version;
}

void ProgramBuilder::start(FieldId field, TimeLevel level, const Expr& value) {
  // A copy, since lowering may add fields.
  const Field started = draft_.program.fields[field];
  const double ahead = level == TimeLevel::Current ? 0 : -1;
  StageWriter& setup = writer(setup_);
  setup.begin({.what = "an initial value",
               .place = started.name + (level == TimeLevel::Current ? ".initial" : ".previous"),
               .has_derived = false,
               .has_previous = false,
               .time_ahead = ahead,
               .step_ahead = ahead});
  Graph& graph = draft_.program.graph;
  NodeId node = setup.lower_checked(value);
  if (draft_.setting.clock_origin) {
    const auto [first, time] = draft_.clock_origin();
    node = graph.substitute(node, {{first, graph.constant(0)}, {time, graph.constant(0)}});
  }
  // At step 0 the time is 0, whatever the step size.
  const NodeId timeless = draft_.program.adaptive && level == TimeLevel::Current
                              ? graph.substitute(node, {{setup.lower(name_at("t", {})), graph.constant(0)}})
                              : node;
  if (draft_.program.adaptive && std::ranges::count(graph.reachable({timeless}), draft_.number("dt")) > 0)
    throw ExpressionError(value.span,
                          "this depends on 'dt', which adapts to the initial values and so comes after them");
  set_start(field, level, placed(graph, timeless, started.stagger));
}

VersionId ProgramBuilder::start_from_array(FieldId field, TimeLevel level) {
  const VersionId array = draft_.program.versions.add({field});
  const NodeId value = draft_.load(array);
  if (level == TimeLevel::Current && draft_.pinned(field, value, value, 0) == value) {
    writer(setup_).now[field] = array;
  } else {
    set_start(field, level, value);
  }
  return array;
}

void ProgramBuilder::finish_setup() {
  Program& program = draft_.program;
  StageWriter& setup = writer(setup_);
  if (has_equations_) {
    setup.before = setup.now;
    for (const auto& [field, version] : earlier_) setup.before[field] = version;
    for (const auto& [field, value] : Equations(draft_, setup, statements_).start()) {
      if (!earlier_.contains(field)) set_start(field, TimeLevel::Previous, value);
    }
  }
  for (const FieldId index : setup.now.ids()) {
    const Field& field = program.fields[index];
    program.setup.carries.push_back({field.current, setup.now[index]});
    program.step.carries.push_back({field.current, writer(step_).now[index]});
    if (field.previous == no_version) continue;
    if (!earlier_.contains(index)) set_start(index, TimeLevel::Previous, draft_.load(setup.now[index]));
    program.setup.carries.push_back({field.previous, earlier_[index]});
    program.step.carries.push_back({field.previous, field.current});
  }
  program.setup.stages = setup.finish();
}

void ProgramBuilder::check_boundary_tables(double steps) {
  // An update reads its ghosts at the start of each step. Stages and pinned points need its end too.
  const bool needs_end = has_equations_ || !draft_.program.solves.empty() || draft_.program.adaptive ||
                         std::ranges::any_of(draft_.program.grid.axes, &Axis::points);
  warn_of_short_tables(draft_, std::max(0.0, steps - (needs_end ? 0 : 1)));
}

Names ProgramBuilder::take_warnings() {
  Names distinct;
  for (const std::string& warning : std::exchange(draft_.warnings, {})) {
    if (!contains(distinct, warning)) distinct.push_back(warning);
  }
  return distinct;
}

Program ProgramBuilder::finish() {
  Program& program = draft_.program;
  finish_setup();
  program.measure.stages = writer(measure_).finish();
  // Only probes can still read past a face without a rule.
  for (const FieldId field : program.fields.ids()) {
    for (const Side side : sides(program.grid.dims)) {
      if (!program.grid.domain.periodic[side.axis] && program.fields[field].boundary[side].ghost == no_node) {
        set_rule(field, side, {RuleKind::Nearest});
      }
    }
  }
  return std::move(program);
}

}  // namespace halocline
