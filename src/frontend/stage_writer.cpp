#include "frontend/stage_writer.hpp"

#include <fmt/format.h>

#include <utility>

#include "frontend/noise.hpp"
#include "frontend/repeat.hpp"
#include "frontend/solve.hpp"
#include "frontend/walls.hpp"
#include "ir/limits.hpp"
#include "ir/weighted_sum.hpp"

namespace halocline {
namespace {

void check_targets(const Statement& statement) {
  for (const Token& target : statement.targets) {
    if (std::ranges::count(statement.targets, target.text, &Token::text) > 1) {
      throw ExpressionError(target.span, fmt::format("'{}' is assigned twice at once", target.text));
    }
  }
}

}  // namespace

StageWriter::StageWriter(Draft& draft)
    : draft_(draft),
      graph_(draft.program.graph),
      passes_(draft, [this](const Result& result) { push(StageKind::Store, {result}); }) {
  for (const Field& field : draft.program.named_fields()) now.add(field.current);
}

void StageWriter::begin(Reading reading) {
  reading_ = std::move(reading);
  locals.clear();
  unread_locals_.clear();
  lowering_ = std::make_unique<Lowering>(graph_, draft_.program.grid, scope_with_locals());
}

Scope StageWriter::scope_with_locals() {
  Scope scope = scope_for(reading_.place);
  scope.lookup = [this, outer = scope.lookup](const Expr& name) -> std::optional<NodeId> {
    const auto local = locals.find(name.name);
    if (local == locals.end()) return outer(name);
    count_as_read(local->second.target);
    read_locals_.insert(local->second.node);
    return local->second.node;
  };
  scope.names = [this, outer = scope.names] {
    Names names = outer();
    for (const auto& [name, local] : locals) names.push_back(name);
    return names;
  };
  return scope;
}

Scope StageWriter::scope_for(const std::string& place) {
  Scope scope = draft_.constant_scope(reading_.what);
  scope.has_cells = true;
  scope.fuses = reading_.fuses;
  scope.time_ahead = reading_.time_ahead;
  scope.step_ahead = reading_.step_ahead;
  scope.lookup = [this, outer = scope.lookup](const Expr& name) {
    auto node = meaning_of(name);
    if (!node) node = outer(name);
    return node || !reading_.extra ? node : reading_.extra(name);
  };
  scope.noise = [this, place, calls = 0](Noise kind) mutable {
    const NodeId drawn = draw_noise(draft_, kind, {place, calls++, reading_.step_ahead});
    return graph_.convert(drawn, type());
  };
  scope.reduce = [this](Reduction kind, NodeId operand) { return reduce(kind, operand); };
  scope.stagger_of = [this](NodeId node) { return stagger_of(draft_.program, node); };
  scope.in_passes = [this](SeparableSum sum) -> std::variant<NodeId, std::string> {
    sum.operand = placed(graph_, sum.operand, stagger_of(draft_.program, sum.operand));
    if (std::string obstacle = obstacle_to_passes(draft_, sum.operand); !obstacle.empty()) return obstacle;
    return deferred_result(draft_, std::move(sum));
  };
  scope.on_half_derivative = std::bind_front(&PlacementCheck::add_derivative, &draft_.placement);
  scope.on_div_grad = std::bind_front(&Draft::check_conductivity, &draft_);
  if (!reading_.has_previous) return scope;
  scope.solver_outcome = std::bind_front(&StageWriter::solver_outcome, this);
  scope.previous = [this](const Expr& name) {
    if (draft_.program.adaptive && reading_.fuses) {
      throw ExpressionError(name.span,
                            "a step that reads t-1, as leapfrog does, needs steps of equal length, "
                            "but 'dt' adapts; give a fixed 'dt'");
    }
    if (const auto field = draft_.program.find_field(name.name))
      return graph_.convert(previous(*field), type());
    throw ExpressionError(name.span,
                          fmt::format("only a field can be read at t-1, and '{}' is not one{}", name.name,
                                      suggestion(name.name, draft_.program.field_names())));
  };
  return scope;
}

std::optional<NodeId> StageWriter::meaning_of(const Expr& name) {
  if (const auto field = draft_.program.find_field(name.name))
    return graph_.convert(draft_.load(now[*field]), type());
  if (reading_.has_derived && draft_.derived.contains(name.name)) return derived_value(name);
  return std::nullopt;
}

NodeId StageWriter::derived_value(const Expr& name) try {
  if (const auto known = derived_.find(name.name); known != derived_.end()) return known->second;
  const Expr& definition = draft_.derived.at(name.name);
  // Those that it uses go first, so that a long chain of them does not nest whole expressions on the stack.
  for (const Token& used : names_in(definition)) {
    if (draft_.derived.contains(used.text)) derived_value({.span = used.span, .name = used.text});
  }
  const NodeId node =
      Lowering(graph_, draft_.program.grid, scope_for("derived." + name.name)).lower(definition);
  return derived_[name.name] = node;
} catch (const ExpressionError& error) {
  throw ExpressionError(name.span, error.what());
}

NodeId StageWriter::solver_outcome(const Expr& call) {
  Program& program = draft_.program;
  const Expr& named = call.operands[0];
  const auto field = named.kind == Expr::Kind::Name ? program.find_field(named.name) : std::nullopt;
  const std::optional<SolverSettings> solver = field ? program.fields[*field].solver : std::nullopt;
  if (!solver) throw ExpressionError(named.span, "expected the name of a field that the model solves for");
  const NodeId latest = graph_.scalar(ScalarId(solver->outcome.number + (call.name == "residual" ? 1 : 0)));
  if (reading_.widens) return latest;
  // A local keeps its value, though another solve may follow.
  const ScalarId kept = program.new_scalar();
  add(StageKind::Update, {{latest, kept}});
  return graph_.scalar(kept);
}

NodeId StageWriter::previous(FieldId field) {
  Field& read = draft_.program.fields[field];
  if (!read.assigned) return draft_.load(now[field]);
  if (!before.empty()) return draft_.load(before[field]);
  if (read.previous == no_version) read.previous = draft_.new_version(field, -1);
  return draft_.load(read.previous);
}

NodeId StageWriter::reduce(Reduction kind, NodeId operand) {
  operand = graph_.convert(placed(graph_, operand, stagger_of(draft_.program, operand)), Precision::F64);
  reduced_.push_back(operand);
  for (const auto& [result, level] : std::span(reductions_).subspan(first_valid_)) {
    if (result.node == operand && result.reduction == kind) return graph_.scalar(result.scalar());
  }
  if (reductions_.size() == limits::reductions) {
    throw TooLarge(
        fmt::format("a step, or the diagnostics, may have at most {} reductions", limits::reductions));
  }
  int level = 0;
  for (const NodeId id : graph_.reachable({operand})) {
    if (graph_[id].op != Op::Scalar) continue;
    for (const KnownReduction& other : std::span(reductions_).subspan(first_waiting_)) {
      if (other.result.scalar() == graph_[id].scalar()) level = std::max(level, other.level + 1);
    }
  }
  reductions_.push_back({{operand, draft_.program.new_scalar(), kind}, level});
  return graph_.scalar(reductions_.back().result.scalar());
}

NodeId StageWriter::lower(const Expr& value) {
  derived_.clear();
  reduced_.clear();
  const NodeId node = lowering_->lower(value);
  for (const NodeId operand : reduced_) check_reads(operand, value.span);
  return node;
}

NodeId StageWriter::lower_widely(const Expr& value) {
  const bool widened = std::exchange(reading_.widens, true);
  derived_.clear();
  const NodeId node = Lowering(graph_, draft_.program.grid, scope_with_locals()).lower(value);
  reading_.widens = widened;
  return node;
}

NodeId StageWriter::lower_checked(const Expr& value) {
  const NodeId node = lower(value);
  check_reads(node, value.span);
  return node;
}

void StageWriter::check_reads(NodeId root, const Span& span) const {
  const std::vector<NodeId> nodes = graph_.reachable({root});
  // A long sum over one field runs from a table, so its reads, weights and additions do not count.
  std::size_t allowed = limits::operations_per_statement;
  for (const auto& [last, sum] : long_sums(graph_, {root})) allowed += 3 * sum.taps.size();
  if (const std::size_t count = graph_.count_distinct(nodes); count > allowed) {
    throw ExpressionError(
        span, fmt::format("this takes {} operations once locals and derivatives are written out, and "
                          "the limit is {}; keep a part of it in a field",
                          count, limits::operations_per_statement));
  }
  for (const NodeId id : nodes) {
    const Node node = graph_[id];
    if (node.op != Op::Load) continue;
    const Field& field = draft_.program.field_of(node.version());
    const Span place = lowering_->origin(id).value_or(span);
    if (const auto sum = draft_.deferred_sums.find(node.version()); sum != draft_.deferred_sums.end()) {
      for (const Offset furthest : furthest_reads(sum->second, node.offset))
        check_reads(graph_.shift(sum->second.operand, furthest), place);
      continue;
    }
    if (std::ranges::max(magnitude(node.offset)) > limits::reach) {
      throw ExpressionError(
          place, fmt::format("this reads '{}' past the limit on reach, {} cells", field.name, limits::reach));
    }
    if (const auto side = unruled_side(draft_.program.grid.domain, field.boundary, node.offset)) {
      throw ExpressionError(place,
                            fmt::format("this reads '{0}' beyond {1}, where it has no boundary rule; set "
                                        "'boundary' under [fields.{0}] or [grid]",
                                        field.name, name_of(*side)));
    }
  }
}

void StageWriter::check_locals_were_read() const {
  if (unread_locals_.empty()) return;
  const Token& target = unread_locals_.begin()->second;
  throw ExpressionError(
      target.span, fmt::format("'{}' is not a field, and the value it gets here is never read{}", target.text,
                               suggestion(target.text, draft_.program.field_names())));
}

void StageWriter::assign_local(const Token& target, NodeId value) {
  const std::string& name = target.text;
  std::string_view taken;
  if (draft_.setting.constants.contains(name)) taken = "a parameter";
  if (draft_.derived.contains(name)) taken = "a derived value";
  if (draft_.tables.contains(name)) taken = "a table";
  if (is_reserved(name)) taken = "a built-in name";
  if (!taken.empty())
    throw ExpressionError(target.span, fmt::format("'{}' is {} and cannot be assigned", name, taken));
  locals[name] = {placed(graph_, value, stagger_of(draft_.program, value)), target};
  unread_locals_[target.span.begin] = target;
}

void StageWriter::write(const Statement& statement, double time) {
  lowering_->forget_shared();
  switch (statement.kind) {
    case Statement::Kind::Solve: write_solve(draft_, *this, statement, time); break;
    case Statement::Kind::Repeat: write_repeat(draft_, *this, statement, time); break;
    default: assign(statement, time);
  }
}

void StageWriter::assign(const Statement& statement, double time) {
  check_targets(statement);
  std::vector<Assignment> to_fields;
  std::vector<std::pair<Token, NodeId>> to_locals;
  for (std::size_t k = 0; k < statement.targets.size(); ++k) {
    if (const auto field = draft_.program.find_field(statement.targets[k].text)) {
      to_fields.push_back({*field, lower_checked(statement.values[k])});
      draft_.placement.check_target(to_fields.back().value, draft_.program.fields[*field]);
    } else {
      to_locals.emplace_back(statement.targets[k], lower(statement.values[k]));
    }
  }
  for (const auto& [target, value] : to_locals) assign_local(target, value);
  assign(to_fields, time);
}

void StageWriter::assign(const std::vector<Assignment>& values, double time, std::vector<Result> results) {
  for (const auto& [field, value] : values) {
    const NodeId at_field = placed(graph_, value, draft_.program.fields[field].stagger);
    const NodeId node = draft_.pinned(field, at_field, draft_.load(now[field]), time);
    results.push_back({node, now[field] = draft_.new_version(field, time)});
  }
  if (!results.empty()) add(StageKind::Store, std::move(results));
}

void StageWriter::add(StageKind kind, std::vector<Result> results, Offset overhang) {
  add_waiting_reductions();
  push(kind, std::move(results), overhang);
  if (kind == StageKind::Inject) first_valid_ = reductions_.size();
}

void StageWriter::add(Control control, const std::vector<NodeId>& operands,
                      const std::vector<Result>& taken_over) {
  std::vector<Result> results;
  for (const NodeId operand : operands.empty() ? std::vector{graph_.constant(0)} : operands)
    results.push_back({operand, control});
  results.insert(results.end(), taken_over.begin(), taken_over.end());
  add(StageKind::Control, std::move(results));
}

void StageWriter::push(StageKind kind, std::vector<Result> results, Offset overhang) {
  for (Result& result : results) {
    result.node = passes_.with_passes(result.node, reading_.time_ahead);
    result.node = with_walls(draft_, result.node, {now, reading_.time_ahead, overhang});
    if (kind == StageKind::Store) result.node = draft_.with_regions_tested(result.node);
  }
  if (kind == StageKind::Control || kind == StageKind::Inject) passes_.forget();
  Stage& stage = stages_.emplace_back(make_stage(graph_, kind, std::move(results)));
  for (const StageInput& input : stage.inputs) {
    if (has_moving_ghosts(draft_.program, draft_.program.field_of(input.version)))
      stage.time = reading_.time_ahead;
  }
}

void StageWriter::add_waiting_reductions() {
  std::map<int, std::vector<Result>> by_level;
  for (const auto& [result, level] : std::span(reductions_).subspan(first_waiting_))
    by_level[level].push_back(result);
  first_waiting_ = reductions_.size();
  for (const auto& [level, results] : by_level) {
    for (std::vector<Result>& group : in_groups_of_reductions(results))
      push(StageKind::Reduce, std::move(group));
  }
}

std::vector<Stage> StageWriter::finish() {
  add_waiting_reductions();
  return std::move(stages_);
}

}  // namespace halocline
