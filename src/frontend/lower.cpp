#include "frontend/lower.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "ir/limits.hpp"

namespace halocline {
namespace {

bool is_comparison(const std::string& symbol) { return symbol.find_first_of("<>=") != std::string::npos; }

}  // namespace

std::optional<int> axis_of(std::string_view name) {
  const auto* found = std::ranges::find(axis_names, name);
  if (found == axis_names.end()) return std::nullopt;
  return static_cast<int>(found - axis_names.begin());
}

bool is_reserved(std::string_view name) {
  const bool per_axis = name.size() == 2 && (name[0] == 'i' || name[0] == 'n' || name[0] == 'd');
  return axis_of(per_axis ? name.substr(1) : name) ||
         contains({"t", "dt", "step", "pi", "and", "or", "not"}, name);
}

NodeId Lowering::lower(const Expr& expr) { return term(expr).node; }

std::optional<Span> Lowering::origin(NodeId load) const {
  const auto found = origins_.find(load);
  if (found == origins_.end()) return std::nullopt;
  return found->second;
}

void Lowering::require(bool allowed, const Expr& expr, std::string_view feature) const {
  if (!allowed) {
    throw ExpressionError(expr.span, fmt::format("{} cannot be used in {}", feature, scope_.what));
  }
}

Lowering::Term Lowering::term(const Expr& expr) try {
  switch (expr.kind) {
    case Expr::Kind::Number: return {graph_.constant(expr.number)};
    case Expr::Kind::Name: return {name(expr)};
    case Expr::Kind::Chain: return chain(expr);
    case Expr::Kind::Shared: return shared(expr);
    case Expr::Kind::Named: return {shared(expr).node};
    case Expr::Kind::Unary: {
      const NodeId operand = lower(expr.operands[0]);
      if (expr.name == "not") return {graph_.apply(Op::Equal, operand, graph_.constant(0))};
      return {expr.name == "-" ? graph_.apply(Op::Neg, operand) : operand};
    }
    default: {
      const NodeId first_new = graph_.next_id();
      const NodeId node = expr.kind == Expr::Kind::Call ? call(expr) : subscript(expr);
      for (NodeId id = first_new; id < graph_.next_id(); ++id.number) {
        if (graph_[id].op == Op::Load) origins_.try_emplace(id, expr.span);
      }
      return {node};
    }
  }
} catch (const TooLarge& error) {
  throw ExpressionError(expr.span, error.what());
}

Lowering::Term Lowering::shared(const Expr& expr) {
  if (const auto known = shared_.find(expr.shared); known != shared_.end()) return known->second;
  const Term value = term(*expr.shared);
  return shared_[expr.shared] = value;
}

Lowering::Term Lowering::chain(const Expr& expr) {
  if (is_comparison(expr.operators[0])) return {comparisons(expr)};
  Term result = term(expr.operands[0]);
  for (std::size_t k = 0; k < expr.operators.size(); ++k) {
    result = combine(expr.operators[k], result, term(expr.operands[k + 1]));
  }
  return result;
}

Lowering::Term Lowering::combine(const std::string& symbol, Term a, Term b) {
  if (symbol == "+" || symbol == "-") return {add(a, b, symbol == "-")};
  if (symbol == "^") return {power(a.node, b.node)};
  if (symbol == "*") {
    const NodeId product = graph_.apply(Op::Mul, a.node, b.node);
    return scope_.fuses && graph_.has_data(product) ? Term{product, a.node, b.node} : Term{product};
  }
  static const std::map<std::string, Op> plain{
      {"/", Op::Div}, {"%", Op::Mod}, {"and", Op::Both}, {"or", Op::Either}};
  return {graph_.apply(plain.at(symbol), a.node, b.node)};
}

NodeId Lowering::add(Term a, Term b, bool subtract) {
  const auto with_sign = [&](NodeId node) { return subtract ? graph_.apply(Op::Neg, node) : node; };
  const bool a_product = a.left != no_node;
  const bool b_product = b.left != no_node;
  // A difference of two products stays unfused, so that equal products cancel exactly.
  if (subtract && a_product && b_product) return graph_.apply(Op::Sub, a.node, b.node);
  if (b_product) return graph_.apply(Op::Fma, with_sign(b.left), b.right, a.node);
  if (a_product) return graph_.apply(Op::Fma, a.left, a.right, with_sign(b.node));
  return graph_.apply(subtract ? Op::Sub : Op::Add, a.node, b.node);
}

NodeId Lowering::power(NodeId base, NodeId exponent) {
  constexpr double longest_product = 64;
  const double value = graph_.constant_value(exponent).value_or(not_a_number());
  if (value == 0.5) return graph_.apply(Op::Sqrt, base);
  if (value != std::floor(value) || std::abs(value) > longest_product) {
    return graph_.apply(Op::Pow, base, exponent);
  }
  const NodeId one = graph_.constant(1, graph_[base].type);
  NodeId result = one;
  for (auto bits = static_cast<unsigned>(std::abs(value)); bits != 0; bits /= 2) {
    if (bits % 2 == 1) result = graph_.apply(Op::Mul, result, base);
    if (bits > 1) base = graph_.apply(Op::Mul, base, base);
  }
  return value < 0 ? graph_.apply(Op::Div, one, result) : result;
}

/// `a < b < c` is `a < b and b < c`.
NodeId Lowering::comparisons(const Expr& expr) {
  static const std::map<std::string, Op> ops{{"<", Op::Less},    {">", Op::Less},   {"<=", Op::AtMost},
                                             {">=", Op::AtMost}, {"==", Op::Equal}, {"!=", Op::Unequal}};
  NodeId all = no_node;
  NodeId left = lower(expr.operands[0]);
  for (std::size_t k = 0; k < expr.operators.size(); ++k) {
    const NodeId right = lower(expr.operands[k + 1]);
    const bool reversed = expr.operators[k][0] == '>';
    const NodeId holds =
        graph_.apply(ops.at(expr.operators[k]), reversed ? right : left, reversed ? left : right);
    all = all == no_node ? holds : graph_.apply(Op::Both, all, holds);
    left = right;
  }
  return all;
}

NodeId Lowering::name(const Expr& expr) {
  const std::string& text = expr.name;
  if (const auto node = scope_.lookup(expr)) return *node;
  if (text == "pi") return graph_.constant(std::numbers::pi);
  if (text == "t" || text == "step") return time(expr);
  if (is_reserved(text)) {
    const int axis = axis_named(text.substr(text.size() - 1), expr.span);
    return position(expr, axis, text.size() == 2);
  }
  Names known = scope_.names();
  known.emplace_back("pi");
  if (scope_.has_time) known.insert(known.end(), {"t", "step"});
  for (int axis = 0; scope_.has_cells && axis < grid_.dims; ++axis) {
    known.insert(known.end(), {std::string(axis_names[axis]), fmt::format("i{}", axis_names[axis])});
  }
  if (contains(all_function_names(), text) || (scope_.tables != nullptr && scope_.tables->contains(text))) {
    throw ExpressionError(expr.span, fmt::format("'{0}' is a function; call it as {0}(...)", text));
  }
  throw ExpressionError(expr.span, fmt::format("unknown name '{}'{}", text, suggestion(text, known)));
}

NodeId Lowering::time(const Expr& expr) {
  require(scope_.has_time, expr, fmt::format("'{}'", expr.name));
  if (expr.name == "step") return graph_.insert({.op = Op::Step, .value = scope_.step_ahead});
  const NodeId step = graph_.insert({.op = Op::Step, .value = scope_.time_ahead});
  if (scope_.time_at) return scope_.time_at(step);
  return graph_.apply(Op::Mul, step, name({.kind = Expr::Kind::Name, .span = expr.span, .name = "dt"}));
}

NodeId Lowering::position(const Expr& expr, int axis, bool as_index) {
  require(scope_.has_cells, expr, fmt::format("'{}'", expr.name));
  NodeId index = index_node(graph_, grid_, axis);
  if (scope_.face) {
    const auto last = static_cast<double>(grid_.domain.size[axis] - 1);
    if (scope_.face->axis == axis) {
      const bool high = scope_.face->high;
      if (as_index) return graph_.constant(high ? last : 0);
      return face_node(graph_, grid_, axis, high);
    }
    index = clamped_index(graph_, grid_.domain, axis, index);
  }
  return as_index ? index : coordinate_node(graph_, grid_, axis, index);
}

int Lowering::axis_named(const std::string& name, const Span& span) const {
  const auto axis = axis_of(name);
  if (axis && *axis < grid_.dims) return *axis;
  throw ExpressionError(
      span, fmt::format("the grid has no axis '{}', only {}", name, joined(names_of_axes(grid_.dims))));
}

double Lowering::constant(const Expr& expr, std::string_view role) {
  const auto value = graph_.constant_value(lower(expr));
  if (!value) {
    throw ExpressionError(expr.span, fmt::format("{} must be a number, or made of parameters", role));
  }
  return *value;
}

Lowering::Displacement Lowering::displacement(const Expr& expr) {
  if (expr.shared) return displacement(*expr.shared);
  if (expr.kind == Expr::Kind::Name) return {expr.name};
  const bool sum = expr.kind == Expr::Kind::Chain && (expr.operators[0] == "+" || expr.operators[0] == "-");
  if (!sum || (expr.operands[0].kind != Expr::Kind::Name && !expr.operands[0].shared)) {
    throw ExpressionError(expr.span, "expected an axis with an optional offset, such as x or x+1");
  }
  Displacement result = displacement(expr.operands[0]);
  for (std::size_t k = 0; k < expr.operators.size(); ++k) {
    result.distance += (expr.operators[k] == "-" ? -1 : 1) * constant(expr.operands[k + 1], "an offset");
  }
  return result;
}

NodeId Lowering::on_faces(NodeId value, const std::array<double, max_axes>& halves, const Span& span) {
  if (halves == std::array<double, max_axes>{}) return value;
  if (graph_.has_data(value)) {
    throw ExpressionError(
        span,
        "an offset must be a whole number of cells for a field; only coordinates have values "
        "between them, as in x[x+1/2]");
  }
  return graph_.rewrite(value, [&](const Node& leaf) {
    const NodeId node = graph_.insert(leaf);
    const bool moves = leaf.op == Op::Position && halves[leaf.id] != 0;
    return moves ? graph_.apply(Op::Add, node, graph_.constant(halves[leaf.id])) : node;
  });
}

NodeId Lowering::subscript(const Expr& expr) {
  require(scope_.has_cells && !scope_.face, expr, "an offset");
  Offset offset;
  std::array<double, max_axes> halves{};
  bool earlier = false;
  Names seen;
  for (const Expr& entry : std::span(expr.operands).subspan(1)) {
    const auto [axis, distance] = displacement(entry);
    if (contains(seen, axis)) throw ExpressionError(entry.span, fmt::format("'{}' is given twice", axis));
    seen.push_back(axis);
    if (axis == "t") {
      if (distance != 0 && distance != -1) {
        throw ExpressionError(entry.span,
                              "the only other time level is t-1; keep older ones in fields of their own");
      }
      earlier = distance == -1;
      continue;
    }
    const int index = axis_named(axis, entry.span);
    halves[index] = distance - std::trunc(distance);
    if (halves[index] != 0 && std::abs(halves[index]) != 0.5) {
      throw ExpressionError(entry.span, "an offset must be a whole number of cells");
    }
    if (std::abs(distance) > static_cast<double>(limits::reach)) {
      throw ExpressionError(entry.span,
                            fmt::format("this offset passes the limit on reach, {} cells", limits::reach));
    }
    offset[index] = static_cast<Index>(distance);
  }
  const Expr& base = expr.operands[0];
  if (!earlier) return graph_.shift(on_faces(lower(base), halves, expr.span), offset);
  require(static_cast<bool>(scope_.previous), expr, "t-1");
  if (base.kind != Expr::Kind::Name) {
    throw ExpressionError(base.span, "only a field can be read at t-1, as in u[t-1, x+1]");
  }
  return graph_.shift(on_faces(scope_.previous(base), halves, expr.span), offset);
}

}  // namespace halocline
