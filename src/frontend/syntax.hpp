#pragma once

#include <optional>

#include "frontend/tokens.hpp"

namespace halocline {

/// An expression as written. Operators of one precedence make one chain, so a long sum is not a deep tree.
struct Expr {
  enum class Kind : std::uint8_t { Number, Name, Call, Subscript, Unary, Chain };

  Kind kind = Kind::Number;
  Span span;
  double number = 0;
  /// The name, function or unary operator.
  std::string name;
  /// For a subscript: what is indexed, and then the entries.
  std::vector<Expr> operands;
  /// For a chain: the operators between the operands.
  std::vector<std::string> operators;
};

struct Statement {
  enum class Kind : std::uint8_t {
    /// `a, b = e, f`, or `d/dt a = e`
    Assign,
    /// `solve a: e = f`
    Solve,
    /// `repeat e until f`, then the body and `end`
    Repeat
  };

  Kind kind = Kind::Assign;
  /// 1 after `d/dt`, and 2 after `d2/dt2`.
  int derivative = 0;
  std::vector<Token> targets;
  std::vector<Expr> values;
  std::vector<Statement> body;
};

/// These throw `ExpressionError`.
Expr parse_expression(std::string_view text);
std::vector<Statement> parse_statements(std::string_view text);

/// The names that the statements assign or solve for, in loops too; with `only`, those of that kind.
std::vector<Token> targets_in(const std::vector<Statement>& statements,
                              std::optional<Statement::Kind> only = std::nullopt);

/// Every name that `expr` reads, functions aside.
std::vector<Token> names_in(const Expr& expr);

}  // namespace halocline
