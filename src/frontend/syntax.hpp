#pragma once

#include <optional>

#include "frontend/tokens.hpp"

namespace halocline {

/// An expression as written. Operators of one precedence make one chain, so a long sum is not a deep tree.
struct Expr {
  enum class Kind : std::uint8_t {
    Number,
    Name,
    Call,
    Subscript,
    Unary,
    Chain,

    // Expansion takes these out.
    /// `[a, b]`
    List,
    /// `[e for ...]`: the item, and then the loops.
    Comprehension,
    /// The same as a function's argument, without brackets.
    Generator,
    /// `for name in a` or `for name in a..b`
    Loop,

    // Expansion puts these in, so that a value which stands in many places is lowered once.
    /// As if it were written there.
    Shared,
    /// As a local: a product is rounded.
    Named
  };

  Kind kind = Kind::Number;
  Span span;
  double number = 0;
  /// The name, function or unary operator.
  std::string name;
  /// For a subscript: what is indexed, and then the entries.
  std::vector<Expr> operands;
  /// For a chain: the operators between the operands.
  std::vector<std::string> operators;
  std::shared_ptr<const Expr> shared;
  /// Of the whole tree below `shared`.
  int depth = 0;
  /// A number or an axis from a loop or a constant array. Expansion computes with it.
  bool is_known = false;

  /// What is behind any sharing.
  [[nodiscard]] const Expr& plain() const { return shared ? shared->plain() : *this; }
};

struct Statement {
  enum class Kind : std::uint8_t {
    /// `a, b = e, f`, or `d/dt a = e`
    Assign,
    /// `solve a: e = f`
    Solve,
    /// `repeat e until f`, then the body and `end`
    Repeat,

    // Expansion takes these out.
    /// The loops, then the body and `end`
    For,
    /// `return e, f`
    Return
  };

  Kind kind = Kind::Assign;
  /// 1 after `d/dt`, and 2 after `d2/dt2`.
  int derivative = 0;
  std::vector<Token> targets;
  /// Before expansion: the subscripts of each target.
  std::vector<std::vector<Expr>> indices;
  /// Before expansion: those of `for`, or those that follow an assignment.
  std::vector<Expr> loops;
  std::vector<Expr> values;
  std::vector<Statement> body;
};

/// These throw `ExpressionError`.
Expr parse_expression(std::string_view text);
std::vector<Statement> parse_statements(std::string_view text);
/// The last statement is the only `return`. A body of values alone stands for one.
std::vector<Statement> parse_function_body(std::string_view text);

/// The names that the statements assign or solve for, in loops too; with `only`, those of that kind.
std::vector<Token> targets_in(const std::vector<Statement>& statements,
                              std::optional<Statement::Kind> only = std::nullopt);

/// Every name that `expr` reads, functions aside.
std::vector<Token> names_in(const Expr& expr);

}  // namespace halocline
