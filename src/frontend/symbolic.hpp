// What expansion computes with: expressions, and arrays of them.
#pragma once

#include "frontend/syntax.hpp"
#include "support/text.hpp"

namespace halocline {

struct Symbolic {
  /// An item of a local array is unset until it is assigned.
  enum class Kind : std::uint8_t { Unset, Single, Array };

  Kind kind = Kind::Unset;
  Expr single;
  std::vector<Symbolic> items;
  /// The items' names, if they have any.
  Names labels;

  static Symbolic of(Expr expr) { return {.kind = Kind::Single, .single = std::move(expr)}; }
  static Symbolic of(std::vector<Symbolic> items, Names labels = {}) {
    return {.kind = Kind::Array, .items = std::move(items), .labels = std::move(labels)};
  }

  [[nodiscard]] bool is_array() const { return kind == Kind::Array; }
  /// Its label, or else its number.
  [[nodiscard]] std::string name_of(std::size_t item) const {
    return labels.empty() ? std::to_string(item) : labels[item];
  }
};

// All of these throw `ExpressionError`.

/// Refuses an array.
Expr single_of(Symbolic value, const Span& span);

/// Makes copies of it cheap. `kind` is `Shared` or `Named`.
Symbolic shared_as(Expr::Kind kind, Symbolic value);

/// Applies `make` item by item. Arrays must be equally long, and a single value goes with each item.
Symbolic item_by_item(std::vector<Symbolic> operands, const Span& span,
                      const std::function<Expr(std::vector<Expr>)>& make);

Expr known_number(double value, const Span& span);
Expr name_at(const std::string& name, const Span& span);

/// The axis, if the expression is just its name.
std::optional<int> as_axis(const Expr& expr);
/// Whether it is an axis or `t`, with or without an offset.
bool is_displacement(const Expr& expr);

/// The value of an expression of numbers, and of the names that `lookup` knows. `what` is for messages.
double evaluated(const Expr& expr, const std::string& what,
                 const std::function<std::optional<double>(const Expr& name)>& lookup);

/// An operation, less what its known operands settle: a factor of 0 removes its term, and one of 1 or -1
/// only gives it a sign. With no known operand it stays as it is.
Expr simplified(Expr operation);

/// The operands with the same operator between them, simplified.
Expr chain_of(const std::string& symbol, std::vector<Expr> operands, const Span& span);

}  // namespace halocline
