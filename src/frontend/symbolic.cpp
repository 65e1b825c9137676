#include "frontend/symbolic.hpp"

#include <fmt/format.h>

#include "frontend/lower.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

int depth_of(const Expr& expr) {
  int below = expr.depth;
  for (const Expr& operand : expr.operands) below = std::max(below, depth_of(operand));
  return below + 1;
}

void share(Expr::Kind kind, Symbolic& value, int arrays_around) {
  if (arrays_around > limits::nested_arrays)
    throw TooLarge(fmt::format("arrays are nested more than {} deep", limits::nested_arrays));
  for (Symbolic& item : value.items) share(kind, item, arrays_around + 1);
  Expr& expr = value.single;
  if (expr.shared && kind == Expr::Kind::Named) expr.kind = kind;
  if (expr.kind == Expr::Kind::Number || expr.kind == Expr::Kind::Name || expr.shared) return;
  Expr outer{.kind = kind, .span = expr.span, .depth = depth_of(expr)};
  if (outer.depth > limits::written_out_nesting) {
    throw ExpressionError(expr.span, fmt::format("once it is written out, this is nested more than {} deep",
                                                 limits::written_out_nesting));
  }
  outer.shared = std::make_shared<const Expr>(std::move(expr));
  expr = std::move(outer);
}

bool is_known_as(const Expr& expr, double value) {
  return expr.is_known && expr.kind == Expr::Kind::Number && expr.number == value;
}

/// A minus that stands for a factor of -1.
bool is_sign(const Expr& expr) { return expr.kind == Expr::Kind::Unary && expr.is_known; }

Expr negated(Expr expr) {
  Expr result{.kind = Expr::Kind::Unary, .span = expr.span, .name = "-", .is_known = true};
  result.operands.push_back(std::move(expr));
  return result;
}

void extend(Expr& chain, const std::string& symbol, Expr operand) {
  if (!chain.operands.empty()) chain.operators.push_back(symbol);
  chain.operands.push_back(std::move(operand));
}

Expr whole(Expr chain, double if_empty) {
  if (chain.operands.empty()) return known_number(if_empty, chain.span);
  return chain.operands.size() == 1 ? std::move(chain.operands[0]) : std::move(chain);
}

Expr simplified_product(Expr product) {
  Expr kept{.kind = Expr::Kind::Chain, .span = product.span};
  bool is_negative = false;
  for (std::size_t k = 0; k < product.operands.size(); ++k) {
    const std::string symbol = k == 0 ? "*" : product.operators[k - 1];
    Expr& factor = product.operands[k];
    if (symbol == "*" && is_known_as(factor, 0)) return known_number(0, product.span);
    if (is_known_as(factor, -1)) is_negative = !is_negative;
    if (is_known_as(factor, 1) || is_known_as(factor, -1)) continue;
    if (kept.operands.empty() && symbol == "/") extend(kept, "*", {.span = product.span, .number = 1});
    extend(kept, symbol, std::move(factor));
  }
  return is_negative ? negated(whole(std::move(kept), 1)) : whole(std::move(kept), 1);
}

Expr simplified_sum(Expr sum) {
  Expr kept{.kind = Expr::Kind::Chain, .span = sum.span};
  for (std::size_t k = 0; k < sum.operands.size(); ++k) {
    const bool subtracts = k > 0 && sum.operators[k - 1] == "-";
    Expr& term = sum.operands[k];
    if (is_known_as(term, 0)) continue;
    if (kept.operands.empty()) {
      extend(kept, "+", subtracts ? negated(std::move(term)) : std::move(term));
    } else if (is_sign(term)) {
      extend(kept, subtracts ? "+" : "-", std::move(term.operands[0]));
    } else {
      extend(kept, subtracts ? "-" : "+", std::move(term));
    }
  }
  return whole(std::move(kept), 0);
}

}  // namespace

Expr single_of(Symbolic value, const Span& span) {
  if (value.kind == Symbolic::Kind::Unset)
    throw ExpressionError(span, "this reads an item of an array that has not been assigned");
  if (value.is_array()) {
    throw ExpressionError(span, fmt::format("expected one value, but this is an array of {}; pick one, as in "
                                            "v[0] or v[x]",
                                            value.items.size()));
  }
  return std::move(value.single);
}

Symbolic shared_as(Expr::Kind kind, Symbolic value) {
  share(kind, value, 0);
  return value;
}

Symbolic item_by_item(std::vector<Symbolic> operands, const Span& span,
                      const std::function<Expr(std::vector<Expr>)>& make) {
  const auto first = std::ranges::find_if(operands, &Symbolic::is_array);
  if (first == operands.end()) {
    std::vector<Expr> singles;
    singles.reserve(operands.size());
    for (Symbolic& operand : operands) singles.push_back(single_of(std::move(operand), span));
    return Symbolic::of(make(std::move(singles)));
  }
  const std::size_t count = first->items.size();
  Symbolic result{.kind = Symbolic::Kind::Array};
  for (Symbolic& operand : operands) {
    if (!operand.is_array()) {
      share(Expr::Kind::Shared, operand, 0);
    } else if (operand.items.size() != count) {
      throw ExpressionError(
          span, fmt::format("this combines an array of {} with one of {}", count, operand.items.size()));
    }
    if (result.labels.empty()) result.labels = operand.labels;
  }
  for (std::size_t item = 0; item < count; ++item) {
    std::vector<Symbolic> own;
    own.reserve(operands.size());
    for (Symbolic& operand : operands)
      own.push_back(operand.is_array() ? std::move(operand.items[item]) : operand);
    result.items.push_back(item_by_item(std::move(own), span, make));
  }
  return result;
}

Expr known_number(double value, const Span& span) {
  return {.span = span, .number = value, .is_known = true};
}

Expr name_at(const std::string& name, const Span& span) {
  return {.kind = Expr::Kind::Name, .span = span, .name = name};
}

std::optional<int> as_axis(const Expr& expr) {
  return expr.kind == Expr::Kind::Name ? axis_of(expr.name) : std::nullopt;
}

bool is_displacement(const Expr& expr) {
  const Expr& plain = expr.plain();
  if (plain.kind == Expr::Kind::Chain) return is_displacement(plain.operands[0]);
  return as_axis(plain) || (plain.kind == Expr::Kind::Name && plain.name == "t");
}

double evaluated(const Expr& expr, const std::string& what,
                 const std::function<std::optional<double>(const Expr& name)>& lookup) {
  Graph graph;
  Scope scope{.what = what, .names = [] { return Names{}; }};
  scope.lookup = [&](const Expr& name) -> std::optional<NodeId> {
    if (name.name == "pi") return std::nullopt;
    if (const auto value = lookup(name)) return graph.constant(*value);
    throw ExpressionError(name.span,
                          fmt::format("{} is made of numbers, parameters and the indices of loops, "
                                      "but '{}' is none of those",
                                      what, name.name));
  };
  const Grid no_grid;
  const NodeId node = Lowering(graph, no_grid, scope).lower(expr);
  return graph[node].value;
}

Expr simplified(Expr operation) {
  const std::vector<Expr>& operands = operation.operands;
  if (std::ranges::none_of(operands, &Expr::is_known)) return operation;
  if (std::ranges::count(operands, Expr::Kind::Number, &Expr::kind) == std::ssize(operands))
    return known_number(evaluated(operation, "a number", nullptr), operation.span);
  if (operation.kind != Expr::Kind::Chain) return operation;
  const std::string symbol = operation.operators[0];
  if ((symbol == "==" || symbol == "!=") && operands.size() == 2 && as_axis(operands[0]) &&
      as_axis(operands[1]))
    return known_number((operands[0].name == operands[1].name) == (symbol == "==") ? 1 : 0, operation.span);
  // `x + 0` stays an offset, since `x` alone picks a component.
  if ((symbol == "+" || symbol == "-") && !is_displacement(operation))
    return simplified_sum(std::move(operation));
  if ((symbol == "*" || symbol == "/") && !contains(operation.operators, "%"))
    return simplified_product(std::move(operation));
  return operation;
}

Expr chain_of(const std::string& symbol, std::vector<Expr> operands, const Span& span) {
  if (operands.size() < 2) return whole({.span = span, .operands = std::move(operands)}, 0);
  Names operators(operands.size() - 1, symbol);
  return simplified({.kind = Expr::Kind::Chain,
                     .span = span,
                     .operands = std::move(operands),
                     .operators = std::move(operators)});
}

}  // namespace halocline
