// The functions that an expression can call.
#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "frontend/composed.hpp"
#include "frontend/derivatives.hpp"
#include "frontend/lower.hpp"
#include "ir/weighted_sum.hpp"

namespace halocline {
namespace {

enum class Form : std::uint8_t { Direct, Fold, Clamp, Ricker, Noise, Derivative, Filter, Reduction };

struct Signature {
  std::string_view name;
  std::string_view usage;
  Form form;
  std::size_t least;
  std::size_t most;
  Op op = Op::Constant;
};

constexpr Signature of_one(std::string_view name, Op op) { return {name, "a", Form::Direct, 1, 1, op}; }
constexpr Signature reducing(std::string_view name) { return {name, "e", Form::Reduction, 1, 1}; }

constexpr std::array signatures{
    of_one("abs", Op::Abs),
    of_one("sqrt", Op::Sqrt),
    of_one("exp", Op::Exp),
    of_one("log", Op::Log),
    of_one("sin", Op::Sin),
    of_one("cos", Op::Cos),
    of_one("tan", Op::Tan),
    of_one("tanh", Op::Tanh),
    of_one("erf", Op::Erf),
    of_one("floor", Op::Floor),
    Signature{"atan2", "y, x", Form::Direct, 2, 2, Op::Atan2},
    Signature{"where", "condition, a, b", Form::Direct, 3, 3, Op::Where},
    Signature{"min", "a, b, ...", Form::Fold, 2, SIZE_MAX, Op::Min},
    Signature{"max", "a, b, ...", Form::Fold, 2, SIZE_MAX, Op::Max},
    Signature{"clamp", "a, low, high", Form::Clamp, 3, 3},
    Signature{"ricker", "t, frequency", Form::Ricker, 2, 2},
    Signature{"random", "", Form::Noise, 0, 0},
    Signature{"normal", "", Form::Noise, 0, 0},
    Signature{"diff", "e, x) or diff(e, x, 2", Form::Derivative, 2, 3},
    Signature{"laplace", "e", Form::Derivative, 1, 1},
    Signature{"div_grad", "k, e) or div_grad(k, e, arithmetic", Form::Derivative, 2, 3},
    Signature{"upwind", "velocity, e, x", Form::Derivative, 3, 3},
    Signature{"convolve", "e, kernel", Form::Filter, 2, 2},
    Signature{"correlate", "e, kernel", Form::Filter, 2, 2},
    reducing("sum"),
    reducing("mean"),
    reducing("minimum"),
    reducing("maximum"),
};

void check_arguments(const Expr& expr, const Signature& signature) {
  const std::size_t count = expr.operands.size();
  if (count >= signature.least && count <= signature.most) return;
  std::string advice;
  if (signature.form == Form::Fold) advice = fmt::format("; over the whole grid it is {}imum(e)", expr.name);
  if (count == 2 && expr.name.ends_with("imum"))
    advice = fmt::format("; of two values it is {}(a, b)", expr.name.substr(0, 3));
  throw ExpressionError(expr.span, fmt::format("expected {}({}), but found {}{}", expr.name, signature.usage,
                                               counted(static_cast<Index>(count), "argument"), advice));
}

}  // namespace

Names function_names() {
  Names names;
  for (const Signature& signature : signatures) names.emplace_back(signature.name);
  return names;
}

Names all_function_names() {
  Names names = function_names();
  for (const ComposedFunction& function : composed_functions()) names.emplace_back(function.name);
  return names;
}

void Lowering::refuse_call(const Expr& expr) const {
  const Span span{expr.span.begin, expr.span.begin + expr.name.size(), expr.span.within};
  Names known = all_function_names();
  if (scope_.tables != nullptr) {
    for (const auto& [name, table] : *scope_.tables) known.push_back(name);
  }
  std::string advice = suggestion(expr.name, known);
  if (scope_.tables == nullptr) advice += fmt::format(" (tables cannot be used in {})", scope_.what);
  if (contains(scope_.names(), expr.name)) {
    advice = fmt::format("; an offset takes square brackets, as in {}[x+1]", expr.name);
  }
  if (expr.name == "pow") advice = "; a power is written a^b";
  throw ExpressionError(span, fmt::format("unknown function '{}'{}", expr.name, advice));
}

NodeId Lowering::table_call(const Expr& expr, const Table& table) {
  check_arguments(expr, {expr.name, "t", Form::Direct, 1, 1});
  const NodeId argument = lower(expr.operands[0]);
  if (scope_.on_table) scope_.on_table(expr.name, argument);
  return look_up(graph_, table, argument);
}

NodeId Lowering::call(const Expr& expr) {
  if (scope_.tables != nullptr && scope_.tables->contains(expr.name))
    return table_call(expr, scope_.tables->at(expr.name));
  // These are not among the signatures, whose names no table may have.
  if (expr.name == "iterations" || expr.name == "residual") {
    check_arguments(expr, {expr.name, "field", Form::Direct, 1, 1});
    require(static_cast<bool>(scope_.solver_outcome), expr, expr.name + "()");
    return scope_.solver_outcome(expr);
  }
  for (const ComposedFunction& function : composed_functions()) {
    if (function.name != expr.name) continue;
    const std::size_t count = function.arguments;
    check_arguments(expr, {expr.name, count == 1 ? "a" : "a, b", Form::Direct, count, count});
    const Formula first(graph_, lower(expr.operands[0]));
    return function.build(first, count == 1 ? first : Formula(graph_, lower(expr.operands[1]))).node();
  }
  const auto* signature = std::ranges::find(signatures, expr.name, &Signature::name);
  if (signature == signatures.end()) refuse_call(expr);
  check_arguments(expr, *signature);
  if (signature->form == Form::Reduction) return reduction(expr);
  if (signature->form == Form::Derivative) return derivative(expr);
  if (signature->form == Form::Filter) return filtered(expr);
  if (signature->form == Form::Noise) {
    require(static_cast<bool>(scope_.noise), expr, expr.name + "()");
    return scope_.noise(expr.name == "random" ? Noise::Uniform : Noise::Normal);
  }

  std::vector<NodeId> values;
  values.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) values.push_back(lower(operand));
  if (signature->form == Form::Ricker) return ricker(values[0], values[1]);
  if (signature->form == Form::Clamp) {
    return graph_.apply(Op::Min, graph_.apply(Op::Max, values[0], values[1]), values[2]);
  }
  if (signature->form == Form::Fold) {
    NodeId result = values[0];
    for (const NodeId value : std::span(values).subspan(1)) {
      result = graph_.apply(signature->op, result, value);
    }
    return result;
  }
  values.resize(3, no_node);
  return graph_.apply(signature->op, values[0], values[1], values[2]);
}

NodeId Lowering::filtered(const Expr& expr) {
  require(scope_.has_cells && !scope_.face, expr, expr.name + "()");
  const Expr& named = expr.operands[1];
  if (named.kind != Expr::Kind::Name || !scope_.kernels->contains(named.name)) {
    Names known;
    for (const auto& [name, kernel] : *scope_.kernels) known.push_back(name);
    throw ExpressionError(named.span,
                          "expected the name of an entry under [kernels]" + suggestion(named.name, known));
  }
  const auto& [size, values, is_parametric, factors] = scope_.kernels->at(named.name);
  const auto place = expr.name == "convolve" ? convolution : correlation;
  SeparableSum sum{lower(expr.operands[0]), fmt::format("{}(..., {})", expr.name, named.name)};
  for (int axis = 0; axis < std::ssize(factors); ++axis) {
    sum.lines.push_back({axis, place(Offset{1, 1, 1} + along(axis, size[axis] - 1), factors[axis], {}),
                         is_parametric ? fmt::format("{} along {}", sum.name, axis_names[axis]) : ""});
  }
  std::variant<NodeId, std::string> outcome = scope_.what + " has no passes";
  if (!factors.empty() && scope_.in_passes) outcome = scope_.in_passes(sum);
  if (const auto* result = std::get_if<NodeId>(&outcome)) return *result;
  if (values.empty()) {
    throw ExpressionError(
        expr.operands[0].span,
        fmt::format("the kernel '{}' is too large for a direct sum, and cannot run as passes, since {}; "
                    "assign this first to a field that has plain rules",
                    named.name, std::get<std::string>(outcome)));
  }
  return weighted_sum(graph_, sum.operand, place(size, values, {}), is_parametric ? sum.name : "");
}

NodeId Lowering::ricker(NodeId time, NodeId frequency) {
  const NodeId rate = graph_.apply(Op::Mul, graph_.constant(std::numbers::pi), frequency);
  const NodeId phase = graph_.apply(Op::Mul, rate, time);
  const NodeId r = graph_.apply(Op::Mul, phase, phase);
  const NodeId twice = graph_.apply(Op::Add, r, r);
  const NodeId lobes = graph_.apply(Op::Sub, graph_.constant(1), twice);
  return graph_.apply(Op::Mul, lobes, graph_.apply(Op::Exp, graph_.apply(Op::Neg, r)));
}

NodeId Lowering::reduction(const Expr& expr) {
  require(static_cast<bool>(scope_.reduce), expr, expr.name + "()");
  const NodeId operand = lower(expr.operands[0]);
  if (expr.name == "maximum") return scope_.reduce(Reduction::Maximum, operand);
  if (expr.name == "minimum")
    return graph_.apply(Op::Neg, scope_.reduce(Reduction::Maximum, graph_.apply(Op::Neg, operand)));
  const NodeId sum = scope_.reduce(Reduction::Sum, operand);
  return expr.name == "sum" ? sum : graph_.apply(Op::Div, sum, graph_.constant(volume(grid_.domain.size)));
}

NodeId Lowering::div_grad(const Expr& expr, NodeId conductivity) {
  const Expr& named = expr.operands.back();
  const bool names_mean = expr.operands.size() == 3;
  if (names_mean && (named.kind != Expr::Kind::Name || !contains({"arithmetic", "harmonic"}, named.name)))
    throw ExpressionError(named.span, "the mean on a face is 'harmonic' or 'arithmetic'");
  const NodeId field = lower(expr.operands[1]);
  if (scope_.on_div_grad && !graph_.are_equal(field, conductivity)) scope_.on_div_grad(conductivity);
  return Differences{graph_, grid_}.div_grad(
      conductivity, field,
      names_mean && named.name == "arithmetic" ? FaceMean::Arithmetic : FaceMean::Harmonic);
}

NodeId Lowering::derivative(const Expr& expr) {
  require(scope_.has_cells && !scope_.face, expr, expr.name + "()");
  const Differences differences{graph_, grid_, scope_.order};
  const NodeId value = lower(expr.operands[0]);
  if (expr.name == "laplace") {
    std::vector<int> axes{0, 1, 2};
    axes.resize(grid_.dims);
    return differences.second(value, axes);
  }
  if (expr.name == "div_grad") return div_grad(expr, value);
  const Expr& direction = expr.operands[expr.name == "upwind" ? 2 : 1];
  const auto [axis_name, distance] = displacement(direction);
  const int axis = axis_named(axis_name, direction.span);
  if (expr.name == "upwind") {
    if (distance != 0) throw ExpressionError(direction.span, "upwind takes an axis without an offset");
    return differences.upwind(value, lower(expr.operands[1]), axis);
  }
  const double count = expr.operands.size() == 3 ? constant(expr.operands[2], "the derivative's degree") : 1;
  if (count != 1 && count != 2) {
    throw ExpressionError(expr.operands[2].span,
                          "diff takes first or second derivatives; nest it for higher ones");
  }
  if (distance == 0) return count == 1 ? differences.first(value, axis) : differences.second(value, {axis});
  if (std::abs(distance) != 0.5 || count != 1) {
    throw ExpressionError(
        direction.span,
        fmt::format("a derivative is taken at {0}, or a first one at {0}+1/2 or {0}-1/2", axis_name));
  }
  // The operand is half a cell from the result, so along this axis it cannot take the result's coordinates.
  Stagger chosen{};
  chosen[axis] = true;
  const NodeId operand = placed(graph_, value, scope_.stagger_of(value), chosen);
  const NodeId result = differences.staggered(operand, axis, distance > 0);
  if (scope_.on_half_derivative) scope_.on_half_derivative(operand, result, axis, distance > 0);
  return result;
}

}  // namespace halocline
