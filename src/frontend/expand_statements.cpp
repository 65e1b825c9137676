// A function's locals stand for their values. A model's are left to lowering, one for each item of an array.
#include <fmt/format.h>

#include "frontend/expand.hpp"
#include "frontend/lower.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// Locals in the shape of `value`. No case can have their names, such as "g[3]", for anything else.
Symbolic locals_like(const Symbolic& value, const std::string& name) {
  if (!value.is_array()) return Symbolic::of(name_at(name, {}));
  Symbolic all = Symbolic::of({}, value.labels);
  for (const Symbolic& item : value.items)
    all.items.push_back(locals_like(item, fmt::format("{}[{}]", name, all.items.size())));
  return all;
}

/// A single value goes to each target.
void add_pairs(const Symbolic& targets, Symbolic value, const Token& written, Statement& statement) {
  if (value.is_array() && (!targets.is_array() || value.items.size() != targets.items.size())) {
    throw ExpressionError(
        written.span,
        fmt::format("'{}' takes {}, but gets an array of {}", written.text,
                    targets.is_array() ? counted(std::ssize(targets.items), "value") : "one value",
                    value.items.size()));
  }
  if (!targets.is_array()) {
    if (targets.single.kind != Expr::Kind::Name)
      throw ExpressionError(written.span,
                            fmt::format("'{}' is a parameter and cannot be assigned", written.text));
    statement.targets.push_back(
        {.kind = Token::Kind::Name, .text = targets.single.name, .span = written.span});
    statement.values.push_back(single_of(std::move(value), written.span));
    return;
  }
  if (!value.is_array()) value = shared_as(Expr::Kind::Shared, std::move(value));
  for (std::size_t k = 0; k < targets.items.size(); ++k)
    add_pairs(targets.items[k], value.is_array() ? std::move(value.items[k]) : value, written, statement);
}

[[noreturn]] void refuse_index(const Span& span) {
  throw ExpressionError(span,
                        "a statement assigns the whole array, so its left side has no index, but for "
                        "that of a component");
}

}  // namespace

Expander::Place Expander::place(const Statement& statement, std::size_t target) {
  Place result{statement.targets[target]};
  const std::string& name = result.name.text;
  result.name.span = here(result.name.span);
  if (frame_.indices.contains(name))
    throw ExpressionError(result.name.span,
                          fmt::format("'{}' is a loop's index and cannot be assigned", name));
  const auto array = definitions_.arrays.find(name);
  for (const Expr& index : statement.indices[target]) {
    const Span span = here(index.span);
    const Expr& found =
        result.indices
            .emplace_back(
                single_of(entry_for(array == definitions_.arrays.end() ? Symbolic{} : array->second, index),
                          span),
                span)
            .first;
    if (is_displacement(found) && !as_axis(found)) refuse_index(span);
  }
  return result;
}

Expander::Assignments Expander::assignments(const Statement& statement) {
  Assignments all;
  each_round(statement.loops, [&] {
    std::vector<Symbolic> found = values(statement.values);
    const std::size_t count = statement.targets.size();
    if (count > 1 && found.size() == 1 && found[0].is_array()) found = std::vector(std::move(found[0].items));
    if (found.size() != count) {
      throw ExpressionError(
          here({statement.targets[0].span.begin, statement.values.back().span.end}),
          fmt::format("{} on the left, but {} on the right", counted(std::ssize(statement.targets), "name"),
                      counted(std::ssize(found), "value")));
    }
    for (std::size_t k = 0; k < count; ++k) all.emplace_back(place(statement, k), std::move(found[k]));
  });
  return all;
}

/// Arrays grow as their items are assigned. `name` gains the indices.
Symbolic& Expander::local_at(const Place& place, std::string& name) {
  if (place.indices.size() > limits::nested_arrays) refuse_index(place.indices.back().second);
  Symbolic* local = &frame_.locals[place.name.text];
  for (const auto& [index, span] : place.indices) {
    if (local->kind == Symbolic::Kind::Single) refuse_index(span);
    const std::size_t number = item_number(*local, index, span, true);
    local->kind = Symbolic::Kind::Array;
    if (number >= local->items.size()) {
      spend(number + 1 - local->items.size());
      const bool is_vector = as_axis(index) && local->labels.size() == local->items.size();
      local->items.resize(number + 1);
      local->labels = is_vector ? Names(axis_names.begin(), axis_names.begin() + number + 1) : Names{};
    }
    name += fmt::format("[{}]", number);
    local = &local->items[number];
  }
  return *local;
}

void Expander::run(const Statement& statement) {
  if (statement.kind == Statement::Kind::For) {
    each_round(statement.loops, [&] {
      for (const Statement& inner : statement.body) run(inner);
    });
    return;
  }
  if (statement.kind != Statement::Kind::Assign || statement.derivative > 0) {
    throw ExpressionError(here(statement.values[0].span),
                          "a function only computes values; 'solve', 'repeat' and rates belong in the model");
  }
  for (auto& [place, value] : assignments(statement)) {
    std::string name;
    local_at(place, name) = shared_as(Expr::Kind::Named, std::move(value));
  }
}

Symbolic Expander::results(const std::vector<Statement>& body) {
  for (const Statement& statement : std::span(body).first(body.size() - 1)) run(statement);
  std::vector<Symbolic> found = values(body.back().values);
  return found.size() == 1 ? std::move(found[0]) : Symbolic::of(std::move(found));
}

Symbolic Expander::targets_at(const Place& place, const Symbolic& value) {
  std::string name = place.name.text;
  const auto array = definitions_.arrays.find(name);
  if (array == definitions_.arrays.end() && !definitions_.names.contains(name) && !is_reserved(name)) {
    Symbolic& local = local_at(place, name);
    return local = shared_as(Expr::Kind::Named, locals_like(value, name));
  }
  Symbolic target =
      array == definitions_.arrays.end() ? Symbolic::of(name_at(name, {})) : copy_of(array->second, nullptr);
  for (const auto& [index, span] : place.indices) {
    if (!target.is_array()) refuse_index(span);
    target = Symbolic(std::move(target.items[item_number(target, index, span, false)]));
  }
  return target;
}

Statement Expander::flattened(const Statement& assignment) {
  Statement result{.derivative = assignment.derivative};
  for (auto& [place, value] : assignments(assignment)) {
    const Symbolic targets = targets_at(place, value);
    add_pairs(targets, std::move(value), place.name, result);
  }
  if (result.targets.size() > limits::statements) {
    throw ExpressionError(assignment.targets[0].span,
                          fmt::format("a statement may assign at most {} values", limits::statements));
  }
  return result;
}

Statement Expander::solve(const Statement& statement) {
  Token field = statement.targets[0];
  const Symbolic target = targets_at(place(statement, 0), {});
  if (target.is_array()) {
    throw ExpressionError(field.span, fmt::format("a solve is for one field; loop over the components, as in "
                                                  "'solve {}[a]: ...'",
                                                  field.text));
  }
  field.text = target.single.name;
  return {.kind = statement.kind,
          .targets = {field},
          .values = {single(statement.values[0]), single(statement.values[1])}};
}

/// Copies the locals that the statement reads, and that `to` lacks.
void Expander::add_locals_for(const Statement& statement, const Frame& from, Frame& to) {
  const auto add = [&](const std::vector<Expr>& all) {
    for (const Expr& expr : all) {
      for (const Token& name : names_in(expr)) {
        if (from.locals.contains(name.text) && !to.locals.contains(name.text))
          to.locals[name.text] = copy_of(from.locals.at(name.text), nullptr);
      }
    }
  };
  add(statement.values);
  add(statement.loops);
}

void Expander::write(const std::vector<Statement>& statements, std::vector<Statement>& out,
                     bool is_repeated) {
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::For) {
      each_round(statement.loops, [&] { write(statement.body, out, is_repeated); });
      continue;
    }
    if (statements_++ == limits::statements) {
      throw TooLarge(fmt::format("a model may have at most {} statements once its loops are written out",
                                 limits::statements));
    }
    if (statement.derivative > 0) {
      if (is_repeated)
        throw ExpressionError(statement.targets[0].span, "a rate of change cannot be within 'repeat'");
      add_locals_for(statement, frame_,
                     rates_.emplace_back(WaitingRate{&statement, {frame_.indices}, out.size()}).frame);
      out.emplace_back();
    } else if (statement.kind == Statement::Kind::Repeat) {
      Statement loop{.kind = statement.kind, .values = {single(statement.values[0])}};
      write(statement.body, loop.body, true);
      if (statement.values.size() == 2) loop.values.push_back(single(statement.values[1]));
      if (!loop.body.empty()) out.push_back(std::move(loop));
    } else {
      out.push_back(statement.kind == Statement::Kind::Solve ? solve(statement) : flattened(statement));
    }
  }
}

std::vector<Statement> Expander::model(const std::vector<Statement>& statements) {
  std::vector<Statement> all;
  write(statements, all, false);
  const Frame last = std::move(frame_);
  for (WaitingRate& rate : rates_) {
    frame_ = std::move(rate.frame);
    add_locals_for(*rate.line, last, frame_);
    all[rate.position] = flattened(*rate.line);
  }
  // A loop of no rounds assigns nothing.
  std::erase_if(all, [](const Statement& one) { return one.targets.empty() && one.body.empty(); });
  return all;
}

}  // namespace halocline
