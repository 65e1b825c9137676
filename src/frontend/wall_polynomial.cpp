#include "frontend/wall_polynomial.hpp"

namespace halocline {
namespace {

struct ValueAndSlope {
  double value = 1;
  double slope = 0;
};

/// The product of (s - place) over all places but one.
ValueAndSlope product_at(double s, const std::vector<double>& places, std::size_t left_out) {
  ValueAndSlope product;
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (k != left_out)
      product = {product.value * (s - places[k]), product.slope * (s - places[k]) + product.value};
  }
  return product;
}

/// a u + b du/dn = c, with the derivative taken in cells.
struct Condition {
  Formula a;
  Formula b;
  Formula c;
};

/// At `s` cells inside the face. It is Lagrange's polynomial through the values, plus the multiple of the one
/// that is 0 at all their places which meets the condition. Differences keep a constant exact.
Formula polynomial_at(double s, const std::vector<double>& places, const std::vector<Formula>& values,
                      const std::optional<Condition>& condition) {
  const Formula nearest = values[0];
  const auto tested = [&](ValueAndSlope at_face, double scale) {
    return at_face.value / scale * condition->a - at_face.slope / scale * condition->b;
  };
  Formula sum = nearest;
  Formula share = nearest.number(0);
  if (condition) {
    share = share.number(product_at(s, places, places.size()).value) /
            tested(product_at(0, places, places.size()), 1);
    sum = fused(share, condition->a.is(0) ? condition->c : condition->c - condition->a * nearest, sum);
  }
  for (std::size_t k = 1; k < places.size(); ++k) {
    const double scale = product_at(places[k], places, k).value;
    Formula weight = nearest.number(product_at(s, places, k).value / scale);
    if (condition) weight = weight - share * tested(product_at(0, places, k), scale);
    sum = fused(weight, values[k] - nearest, sum);
  }
  return sum;
}

/// How far inside the face the outermost layer lies, in cells.
double first_place(const WallPolynomial& wall) {
  if (wall.is_staggered) return wall.side.high ? 0 : 1;
  return wall.grid.axes[wall.side.axis].points ? 0 : 0.5;
}

}  // namespace

Index WallPolynomial::depth() const {
  return rule.order - (rule.kind == RuleKind::Dirichlet && first_place(*this) > 0 ? 1 : 0);
}

Formula WallPolynomial::ghost(Graph& graph, Index layer,
                              const std::function<Formula(Index)>& at_layer) const {
  const double first = first_place(*this);
  const double s = first + static_cast<double>(layer);
  const auto through = [&](Index begin, Index count, const std::optional<Condition>& condition) {
    std::vector<double> places;
    std::vector<Formula> values;
    for (Index inner = begin; inner < begin + count; ++inner) {
      places.push_back(first + static_cast<double>(inner));
      values.push_back(at_layer(inner));
    }
    return polynomial_at(s, places, values, condition);
  };
  if (rule.kind == RuleKind::Extrapolate) return through(0, rule.order, std::nullopt);

  const Formula given(graph, rule.values[0]);
  const Formula spacing(graph, spacing_node(graph, grid, side.axis));
  // A value that lies on the face is the condition itself. A given slope needs one cell more for its order.
  const auto of_value = [&](Formula value) {
    return s == 0 ? value
                  : through(first == 0 ? 1 : 0, rule.order - 1,
                            Condition{value.number(1), value.number(0), value});
  };
  if (rule.kind == RuleKind::Dirichlet) return of_value(given);
  if (rule.kind == RuleKind::Neumann)
    return through(0, rule.order, Condition{given.number(0), given.number(1), given * spacing});
  const Formula b(graph, rule.values[1]);
  const Formula c(graph, rule.values[2]);
  const Formula mixed = through(0, rule.order, Condition{given, b / spacing, c});
  return first == 0 ? where(b, mixed, of_value(c / given)) : mixed;
}

}  // namespace halocline
