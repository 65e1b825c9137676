#include "lang/builder.hpp"

#include <fmt/core.h>

#include "lang/limits.hpp"

namespace halocline {
namespace {

/// The key of one call of `random()`. Stored results depend on this function, so it may never change.
Index noise_key(Bits seed, const std::string& place, int call) {
  Bits key = 0xCBF29CE484222325ULL;
  for (const char c : fmt::format("{}/{}/{}", seed, place, call)) {
    key = (key ^ static_cast<unsigned char>(c)) * 0x100000001B3ULL;  // FNV-1a
  }
  return static_cast<Index>(key);
}

/// A kernel keeps its tallies in shared memory, so it takes only so many.
void add_reducing_stages(const Graph& graph, const std::vector<Result>& results, std::vector<Stage>& stages) {
  constexpr std::ptrdiff_t most_per_stage = 8;
  for (auto first = results.begin(); first != results.end();) {
    const auto last = first + std::min(most_per_stage, results.end() - first);
    stages.push_back(make_stage(graph, {first, last}));
    first = last;
  }
}

}  // namespace

ProgramBuilder::ProgramBuilder(Setting setting) : setting_(std::move(setting)) {
  program_.precision = setting_.precision;
  program_.grid = setting_.grid;
}

VersionId ProgramBuilder::new_version(int field, double time) {
  program_.versions.push_back({field, time});
  return static_cast<VersionId>(program_.versions.size()) - 1;
}

NodeId ProgramBuilder::load(VersionId version) {
  return program_.graph.insert({.op = Op::Load, .type = program_.precision, .id = version});
}

int ProgramBuilder::add_field(const std::string& name, bool assigned) {
  const int field = static_cast<int>(program_.fields.size());
  current_.push_back(new_version(field, 0));
  previous_started_.push_back(false);
  program_.fields.push_back({.name = name, .assigned = assigned, .current = current_.back()});
  ++program_.scalars;  // for the guard
  return field;
}

Names ProgramBuilder::field_names() const {
  Names names;
  for (const Field& field : program_.fields) names.push_back(field.name);
  return names;
}

Scope ProgramBuilder::constant_scope(const std::string& what) {
  Scope scope{.what = what, .has_time = true, .order = setting_.order};
  scope.lookup = [this, what](const Expr& name) -> std::optional<NodeId> {
    if (program_.find_field(name.name)) {
      throw ExpressionError(name.span, fmt::format("the field '{}' cannot be used in {}", name.name, what));
    }
    const auto found = setting_.constants.find(name.name);
    if (found == setting_.constants.end()) return std::nullopt;
    return program_.graph.constant(found->second);
  };
  scope.names = [this] {
    Names names = field_names();
    for (const auto& [name, value] : setting_.constants) names.push_back(name);
    return names;
  };
  return scope;
}

Scope ProgramBuilder::field_scope(const std::string& what, const std::string& place,
                                  const std::vector<VersionId>& versions, Precision type) {
  Graph& graph = program_.graph;
  Scope scope = constant_scope(what);
  scope.has_cells = true;
  scope.lookup = [this, &graph, &versions, type, outer = scope.lookup](const Expr& name) {
    const auto field = program_.find_field(name.name);
    return field ? graph.convert(load(versions[*field]), type) : outer(name);
  };
  scope.previous = [this, &graph, type](const Expr& name) {
    return graph.convert(load_previous(name), type);
  };
  scope.noise = [this, &graph, place, type, calls = 0]() mutable {
    Node node{.op = Op::Random, .type = program_.precision, .id = noise_key(setting_.seed, place, calls++)};
    for (int axis = 0; axis < max_axes; ++axis) node.operands[axis] = index_node(graph, program_.grid, axis);
    return graph.convert(graph.insert(node), type);
  };
  return scope;
}

NodeId ProgramBuilder::load_previous(const Expr& name) {
  const auto index = program_.find_field(name.name);
  if (!index) {
    throw ExpressionError(name.span, fmt::format("only a field can be read at t-1, and '{}' is not one{}",
                                                 name.name, suggestion(name.name, field_names())));
  }
  Field& field = program_.fields[*index];
  if (!field.assigned) return load(field.current);
  if (field.previous == no_version) field.previous = new_version(*index, -1);
  return load(field.previous);
}

NodeId ProgramBuilder::boundary_value(const Expr& value, Side side) {
  Scope scope = constant_scope("a boundary value");
  scope.has_cells = true;
  scope.face = side;
  return Lowering(program_.graph, program_.grid, scope).lower(value);
}

void ProgramBuilder::set_rule(int field, Side side, const Rule& rule) {
  program_.fields[field].boundary[side] =
      make_face(program_.graph, program_.grid, program_.precision, side, rule);
}

NodeId ProgramBuilder::pinned(int field, NodeId value, NodeId kept, double time) {
  Graph& graph = program_.graph;
  value = graph.convert(value, program_.precision);
  if (!program_.fields[field].assigned) return value;
  return with_pins(graph, program_.grid, program_.fields[field].boundary, value,
                   graph.convert(kept, program_.precision), time);
}

void ProgramBuilder::check_reads(const Lowering& lowering, NodeId root, Span span) const {
  const std::vector<NodeId> nodes = program_.graph.reachable({root});
  if (nodes.size() > limits::operations_per_statement) {
    throw ExpressionError(
        span, fmt::format("this takes {} operations once locals and derivatives are written out, and "
                          "the limit is {}; keep a part of it in a field",
                          nodes.size(), limits::operations_per_statement));
  }
  for (const NodeId id : nodes) {
    const Node& node = program_.graph[id];
    if (node.op != Op::Load) continue;
    const Field& field = program_.field_of(node.id);
    const Span place = lowering.origin(id).value_or(span);
    if (std::ranges::max(magnitude(node.offset)) > limits::reach) {
      throw ExpressionError(
          place, fmt::format("this reads '{}' past the limit on reach, {} cells", field.name, limits::reach));
    }
    if (const auto side = unruled_side(program_.grid.domain, field.boundary, node.offset)) {
      throw ExpressionError(place,
                            fmt::format("this reads '{0}' beyond {1}, where it has no boundary rule; set "
                                        "'boundary' under [fields.{0}] or [grid]",
                                        field.name, name_of(*side)));
    }
  }
}

void ProgramBuilder::check_was_read(const Local& local) const {
  if (local.read) return;
  const std::string& name = local.target.text;
  throw ExpressionError(local.target.span,
                        fmt::format("'{}' is not a field, and the value it gets here is never read{}", name,
                                    suggestion(name, field_names())));
}

void ProgramBuilder::assign_local(std::map<std::string, Local>& locals, const Token& target,
                                  NodeId value) const {
  if (is_reserved(target.text) || setting_.constants.contains(target.text)) {
    throw ExpressionError(target.span,
                          fmt::format("'{}' is {} and cannot be assigned", target.text,
                                      is_reserved(target.text) ? "a built-in name" : "a parameter"));
  }
  if (const auto old = locals.find(target.text); old != locals.end()) check_was_read(old->second);
  locals[target.text] = {value, target};
}

void ProgramBuilder::set_update(const std::vector<Statement>& statements) {
  std::vector<VersionId> latest = current_;
  std::map<std::string, Local> locals;
  Scope scope = field_scope("the model in this version", "model", latest, program_.precision);
  scope.fuses = true;
  scope.lookup = [&, outer = scope.lookup](const Expr& name) -> std::optional<NodeId> {
    const auto local = locals.find(name.name);
    if (local == locals.end()) return outer(name);
    local->second.read = true;
    return local->second.node;
  };
  scope.names = [&, outer = scope.names] {
    Names names = outer();
    for (const auto& [name, local] : locals) names.push_back(name);
    return names;
  };
  Lowering lowering(program_.graph, program_.grid, scope);

  for (const auto& [targets, values] : statements) {
    std::vector<NodeId> nodes;
    nodes.reserve(values.size());
    for (const Expr& value : values) nodes.push_back(lowering.lower(value));
    std::vector<Result> results;
    for (std::size_t k = 0; k < targets.size(); ++k) {
      if (std::ranges::count(targets, targets[k].text, &Token::text) > 1) {
        throw ExpressionError(targets[k].span,
                              fmt::format("'{}' is assigned twice at once", targets[k].text));
      }
      const auto field = program_.find_field(targets[k].text);
      if (!field) {
        assign_local(locals, targets[k], nodes[k]);
        continue;
      }
      check_reads(lowering, nodes[k], values[k].span);
      const NodeId value = pinned(*field, nodes[k], load(latest[*field]), 1);
      latest[*field] = new_version(*field, 1);
      results.push_back({value, latest[*field]});
    }
    if (!results.empty()) program_.step.push_back(make_stage(program_.graph, std::move(results)));
  }
  for (const auto& [name, local] : locals) check_was_read(local);
  for (std::size_t field = 0; field < latest.size(); ++field) {
    program_.carries.push_back({current_[field], latest[field]});
  }
}

NodeId ProgramBuilder::reduce(Reduction kind, NodeId operand) {
  Graph& graph = program_.graph;
  auto known = std::ranges::find_if(reductions_, [&](const PendingReduction& other) {
    return other.result.node == operand && other.result.reduction == kind;
  });
  if (known == reductions_.end()) {
    if (reductions_.size() == limits::diagnostics) {
      throw TooLarge(fmt::format("a case may have at most {} reductions", limits::diagnostics));
    }
    int level = 0;
    for (const NodeId id : graph.reachable({operand})) {
      if (graph[id].op == Op::Scalar) {
        level = std::max(level, reductions_[graph[id].id - std::ssize(current_)].level + 1);
      }
    }
    known = reductions_.insert(known, {{operand, program_.scalars++, kind}, level});
  }
  return graph.insert({.op = Op::Scalar, .id = known->result.target});
}

void ProgramBuilder::add_diagnostic(const std::string& name, const Expr& value) {
  std::vector<NodeId> operands;
  Scope scope = field_scope("a diagnostic", "diagnostics." + name, current_, Precision::F64);
  scope.reduce = [&](Reduction kind, NodeId operand) { return reduce(kind, operands.emplace_back(operand)); };
  scope.lookup = [this, outer = scope.lookup](const Expr& used) -> std::optional<NodeId> {
    if (const auto node = outer(used)) return node;
    const auto earlier = std::ranges::find(program_.diagnostics, used.name, &Diagnostic::name);
    if (earlier == program_.diagnostics.end() || is_reserved(used.name)) return std::nullopt;
    return earlier->node;
  };
  Lowering lowering(program_.graph, program_.grid, scope);
  const NodeId node = lowering.lower(value);
  for (const NodeId operand : operands) check_reads(lowering, operand, value.span);
  if (program_.graph.has_data(node) || program_.graph.uses({node}, Op::Position)) {
    throw ExpressionError(value.span,
                          "a diagnostic is one number, but this varies over the grid; reduce it with sum, "
                          "mean, minimum or maximum");
  }
  program_.diagnostics.push_back({name, node});
}

void ProgramBuilder::set_stop(const Expr& condition) {
  Scope scope = constant_scope("'stop', which tests the names under [diagnostics]");
  scope.lookup = [this, outer = scope.lookup](const Expr& name) -> std::optional<NodeId> {
    const auto found = std::ranges::find(program_.diagnostics, name.name, &Diagnostic::name);
    return found == program_.diagnostics.end() ? outer(name) : found->node;
  };
  scope.names = [this] {
    Names names;
    for (const Diagnostic& diagnostic : program_.diagnostics) names.push_back(diagnostic.name);
    for (const auto& [name, value] : setting_.constants) names.push_back(name);
    return names;
  };
  program_.stop = Lowering(program_.graph, program_.grid, scope).lower(condition);
}

void ProgramBuilder::finish_start(int field, Level level, NodeId value) {
  const VersionId target = level == Level::Current ? current_[field] : program_.fields[field].previous;
  if (level == Level::Previous) previous_started_[field] = true;
  if (target == no_version) return;
  const NodeId node = pinned(field, value, value, program_.versions[target].time);
  program_.setup.push_back(make_stage(program_.graph, {{node, target}}));
}

void ProgramBuilder::start(int field, Level level, const Expr& value) {
  const std::string place =
      program_.fields[field].name + (level == Level::Current ? ".initial" : ".previous");
  Scope scope = field_scope("an initial value", place, current_, program_.precision);
  scope.previous = nullptr;
  Lowering lowering(program_.graph, program_.grid, scope);
  const NodeId node = lowering.lower(value);
  check_reads(lowering, node, value.span);
  finish_start(field, level, level == Level::Current ? node : program_.graph.delay(node, -1));
}

VersionId ProgramBuilder::start_from_array(int field, Level level) {
  const NodeId unchanged = load(current_[field]);
  if (level == Level::Current && pinned(field, unchanged, unchanged, 0) == unchanged) return current_[field];
  const VersionId array = new_version(field, 0);
  finish_start(field, level, load(array));
  return array;
}

Program ProgramBuilder::finish() && {
  Graph& graph = program_.graph;
  std::vector<Result> sizes;
  for (int index = 0; index < std::ssize(program_.fields); ++index) {
    const Field& field = program_.fields[index];
    if (!field.assigned) continue;
    const NodeId size = graph.convert(graph.apply(Op::Abs, load(field.current)), Precision::F64);
    sizes.push_back({size, index, Reduction::Maximum});
    if (field.previous == no_version) continue;
    if (!previous_started_[index]) finish_start(index, Level::Previous, load(field.current));
    program_.carries.push_back({field.previous, field.current});
  }
  add_reducing_stages(graph, sizes, program_.guard);

  std::map<int, std::vector<Result>> by_level;
  for (const auto& [result, level] : reductions_) by_level[level].push_back(result);
  for (const auto& [level, results] : by_level) add_reducing_stages(graph, results, program_.measure);
  return std::move(program_);
}

}  // namespace halocline
