// The case's own functions, and those that take arrays or axes.
#include <fmt/format.h>

#include <utility>

#include "frontend/expand.hpp"
#include "frontend/lower.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

void expect_arguments(const Expr& call, const Span& span, std::size_t least, std::size_t most,
                      const std::string& usage) {
  if (call.operands.size() >= least && call.operands.size() <= most) return;
  throw ExpressionError(span, fmt::format("expected {}({}), but found {}", call.name, usage,
                                          counted(std::ssize(call.operands), "argument")));
}

/// Lowering refuses other unknown names, but it cannot suggest the case's functions.
void refuse_if_misspelt(const std::string& called, const Definitions& definitions, const Span& span) {
  static const Names built_in = all_function_names();
  if (contains(built_in, called) || called == "iterations" || called == "residual") return;
  Names own;
  for (const auto& [name, function] : definitions.functions) own.push_back(name);
  if (nearest_name(called, own))
    throw ExpressionError(span, fmt::format("unknown function '{}'{}", called, near_miss(called, own)));
}

Symbolic sum_of(std::vector<Symbolic> terms, const Span& span) {
  return item_by_item(std::move(terms), span,
                      [&](std::vector<Expr> own) { return chain_of("+", std::move(own), span); });
}

}  // namespace

Symbolic Expander::call(const Expr& expr) {
  const std::string& called = expr.name;
  if (const auto own = definitions_.functions.find(called); own != definitions_.functions.end())
    return written_out(expr, own->second);
  const std::span arguments(expr.operands);
  const Span span = here(expr.span);
  if (definitions_.tables.contains(called)) return operation(expr, values(arguments));
  if (called == "where" && arguments.size() == 3) return choice(expr);
  if (contains({"grad", "div", "curl"}, called)) return vector_calculus(expr);
  if (called == "spacing" || called == "index") return of_axis(expr);
  if (called == "div_grad" && arguments.size() == 3 &&
      contains({"arithmetic", "harmonic"}, arguments[2].name)) {
    std::vector<Symbolic> operands = values(arguments.first(2));
    operands.push_back(Symbolic::of(name_at(arguments[2].name, here(arguments[2].span))));
    return operation(expr, std::move(operands));
  }
  std::vector<Symbolic> operands = values(arguments);
  if (called == "dot") {
    expect_arguments(expr, span, 2, 2, "u, v");
    if (!operands[0].is_array() || !operands[1].is_array())
      throw ExpressionError(span, "dot takes two arrays");
    return sum_of(
        operation({.kind = Expr::Kind::Chain, .span = expr.span, .operators = {"*"}}, std::move(operands))
            .items,
        span);
  }
  const bool folds =
      operands.size() == 1 && operands[0].is_array() &&
      (called == "min" || called == "max" || (called == "sum" && arguments[0].kind == Expr::Kind::Generator));
  if (folds) return folded(expr, std::move(operands[0]));
  refuse_if_misspelt(called, definitions_, span);
  return operation(expr, std::move(operands));
}

Symbolic Expander::written_out(const Expr& expr, const CaseFunction& function) {
  const Span span = here(expr.span);
  const std::size_t count = function.arguments.size();
  expect_arguments(expr, span, count, count, joined(function.arguments));
  int depth = 0;
  for (const CallSite* outer = frame_.call.get(); outer != nullptr;
       outer = outer->call.within.get(), ++depth) {
    if (outer->function == expr.name)
      throw ExpressionError(span,
                            fmt::format("'{}' calls itself, so it could never be written out", expr.name));
  }
  if (depth == limits::nested_calls)
    throw ExpressionError(span, fmt::format("functions call each other more than {} deep", depth));

  Frame frame{.call = std::make_shared<const CallSite>(CallSite{expr.name, function.describe, span})};
  for (std::size_t k = 0; k < count; ++k) {
    Symbolic& argument = frame.locals[function.arguments[k]] =
        shared_as(Expr::Kind::Named, value(expr.operands[k]));
    if (as_axis(argument.single)) argument.single.is_known = true;
  }
  Frame outer = std::exchange(frame_, std::move(frame));
  Symbolic result = results(function.body);
  frame_ = std::move(outer);
  return shared_as(Expr::Kind::Shared, std::move(result));
}

/// A known condition leaves the other branch unread, so that it may have an index out of range.
Symbolic Expander::choice(const Expr& expr) {
  std::vector<Symbolic> operands{value(expr.operands[0])};
  const Expr& condition = operands[0].single;
  if (condition.is_known && condition.kind == Expr::Kind::Number)
    return shared_as(Expr::Kind::Named, value(expr.operands[condition.number != 0 ? 1 : 2]));
  operands.push_back(value(expr.operands[1]));
  operands.push_back(value(expr.operands[2]));
  return operation(expr, std::move(operands));
}

Symbolic Expander::folded(const Expr& expr, Symbolic array) {
  if (expr.name == "sum") return sum_of(std::move(array.items), here(expr.span));
  if (array.items.empty()) throw ExpressionError(here(expr.span), "the array is empty");
  return array.items.size() == 1 ? std::move(array.items[0]) : operation(expr, std::move(array.items));
}

Symbolic Expander::of_axis(const Expr& expr) {
  const Span span = here(expr.span);
  expect_arguments(expr, span, 1, 1, "axis");
  return item_by_item(values(expr.operands), span, [&](const std::vector<Expr>& own) {
    if (!as_axis(own[0]))
      throw ExpressionError(span, fmt::format("expected an axis, as in {}(x)", expr.name));
    return name_at((expr.name == "spacing" ? "d" : "i") + own[0].name, span);
  });
}

/// Where a derivative of this operand belongs, if that is beyond doubt.
std::optional<double> Expander::offset_for(const Expr& operand, int axis, bool is_curl) const {
  if (definitions_.staggers.empty()) return 0;
  const auto field = definitions_.staggers.find(operand.name);
  if (operand.kind != Expr::Kind::Name || field == definitions_.staggers.end()) return std::nullopt;
  if (field->second[axis]) return -0.5;
  return is_curl ? std::optional(0.5) : std::nullopt;
}

Symbolic Expander::vector_calculus(const Expr& expr) {
  const Span span = here(expr.span);
  const bool is_curl = expr.name == "curl";
  expect_arguments(expr, span, 1, 2, fmt::format("e) or {}(e, 1/2", expr.name));
  const Symbolic operand = shared_as(Expr::Kind::Shared, value(expr.operands[0]));
  Symbolic result = axes(span);
  std::optional<double> given;
  if (expr.operands.size() == 2)
    given = evaluated(single(expr.operands[1]), "an offset", definitions_.parameter);

  const auto derivative = [&](const Symbolic& of, int axis) {
    if (axis >= definitions_.dims) return Symbolic::of(known_number(0, span));
    return item_by_item({copy_of(of, nullptr)}, span, [&](std::vector<Expr> own) -> Expr {
      const std::optional<double> offset = given ? given : offset_for(own[0], axis, is_curl);
      if (!offset) {
        throw ExpressionError(span,
                              fmt::format("with staggered fields, say where this belongs: {0}(e, 1/2) is "
                                          "half a cell above, {0}(e, -1/2) below, and {0}(e, 0) centred",
                                          expr.name));
      }
      own.push_back(
          chain_of("+", {name_at(std::string(axis_names[axis]), span), known_number(*offset, span)}, span));
      return {.kind = Expr::Kind::Call, .span = span, .name = "diff", .operands = std::move(own)};
    });
  };
  const std::size_t count = operand.items.size();
  if (expr.name != "grad" && (count < result.items.size() || count > max_axes || (is_curl && count < 2)))
    throw ExpressionError(span, fmt::format("{} takes a vector, with a component for each axis", expr.name));
  if (!is_curl) {
    for (int axis = 0; axis < definitions_.dims; ++axis)
      result.items[axis] = derivative(expr.name == "div" ? operand.items[axis] : operand, axis);
    return expr.name == "div" ? sum_of(std::move(result.items), span) : std::move(result);
  }
  const auto about = [&](int first, int second) {
    return item_by_item({derivative(operand.items[second], first), derivative(operand.items[first], second)},
                        span, [&](std::vector<Expr> own) { return chain_of("-", std::move(own), span); });
  };
  if (count == 2) return about(0, 1);
  return Symbolic::of({about(1, 2), about(2, 0), about(0, 1)}, {axis_names.begin(), axis_names.end()});
}

}  // namespace halocline
