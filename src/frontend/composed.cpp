#include "frontend/composed.hpp"

#include <numbers>

namespace halocline {
namespace {

Formula rounded_down(Formula a) { return a.apply(Op::Floor); }

Formula sign_of(Formula a) {
  return where(a > 0, a.number(1).as(a.type()), where(-a > 0, a.number(-1).as(a.type()), abs(a)));
}

/// Halves go to the even neighbour.
Formula nearest_whole(Formula a) {
  const Formula size = abs(a);
  const Formula below = rounded_down(size);
  const Formula is_odd = below > 2 * rounded_down(0.5 * below);
  const Formula rest = size - below;
  const Formula whole = below + where(is_odd, !(a.number(0.5) > rest), rest > 0.5);
  return where(size > 0, where(a > 0, whole, -whole), a);
}

/// sqrt(1 - a^2), without cancellation near the ends.
Formula other_side(Formula a) { return sqrt((a.number(1) - a) * (a.number(1) + a)); }

Formula hyperbolic_cosine(Formula a) {
  // exp(a) overflows a little before the result does.
  const Formula is_huge = abs(a) > 700;
  const Formula grown = where(is_huge, 0.5 * abs(a), abs(a)).apply(Op::Exp);
  const Formula half = 0.5 * grown;
  return where(is_huge, half * grown, half + a.number(0.5) / grown);
}

Formula decimal_logarithm(Formula a) {
  const Formula near = a.apply(Op::Log) / a.number(std::numbers::ln10);
  // A power of ten must give a whole number, and the quotient may be one unit in the last place off.
  const Formula whole = rounded_down(near + a.number(0.5));
  return where(0x1.1p-52 * abs(whole) > abs(near - whole), whole, near);
}

Formula hypotenuse(Formula a, Formula b) {
  const Formula most = larger(abs(a), abs(b));
  const auto scale = [&](double if_huge) {
    return where(most > 0x1p500, a.number(if_huge), where(most > 0x1p-500, a.number(1), 1 / if_huge));
  };
  const Formula first = a * scale(0x1p-600);
  return sqrt(fused(first, first, square(b * scale(0x1p-600)))) * scale(0x1p600);
}

/// As the elementary functions do, it works in f64 and rounds once.
template <auto Wide>
Formula widely(Formula a, Formula b) {
  return Wide(a.wide(), b.wide()).as(a.type() == Precision::F32 ? a.type() : b.type());
}

template <auto Function>
Formula of_first(Formula a, Formula /*unused*/) {
  return Function(a);
}

Formula arc_sine(Formula a) { return a.apply(Op::Atan2, other_side(a).node()); }
Formula arc_cosine(Formula a) { return other_side(a).apply(Op::Atan2, a.node()); }
Formula arc_tangent(Formula a) { return a.apply(Op::Atan2, a.number(1).node()); }
Formula hyperbolic_sine(Formula a) { return a.apply(Op::Tanh) * hyperbolic_cosine(a); }
Formula rounded_up(Formula a) { return -rounded_down(-a); }

constexpr std::array<ComposedFunction, 10> composed{{{"sign", 1, of_first<sign_of>},
                                                     {"ceil", 1, of_first<rounded_up>},
                                                     {"round", 1, of_first<nearest_whole>},
                                                     {"atan", 1, of_first<arc_tangent>},
                                                     {"asin", 1, widely<of_first<arc_sine>>},
                                                     {"acos", 1, widely<of_first<arc_cosine>>},
                                                     {"sinh", 1, widely<of_first<hyperbolic_sine>>},
                                                     {"cosh", 1, widely<of_first<hyperbolic_cosine>>},
                                                     {"log10", 1, widely<of_first<decimal_logarithm>>},
                                                     {"hypot", 2, widely<hypotenuse>}}};

}  // namespace

std::span<const ComposedFunction> composed_functions() { return composed; }

}  // namespace halocline
