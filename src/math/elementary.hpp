// exp, log, sin and the like, from exactly rounded operations only: libm and CUDA differ in the last bit.
// There are no branches or tables, so that loops over them vectorise. f32 is f64 rounded once.
#ifndef HALOCLINE_MATH_ELEMENTARY_HPP
#define HALOCLINE_MATH_ELEMENTARY_HPP

#include "math/arithmetic.hpp"

namespace halocline::math {
namespace detail {

/// The unevaluated sum of a double and a much smaller one.
struct Wide {
  double hi;
  double lo;
};

constexpr double ln2_hi = 0x1.62e42fefa39efp-1;
constexpr double ln2_lo = 0x1.abc9e3b39803fp-56;
constexpr double half_pi_hi = 0x1.921fb54442d18p+0;
constexpr double half_pi_lo = 0x1.1a62633145c07p-54;
constexpr double half_pi_least = -0x1.f1976b7ed8fbcp-110;
/// Adding this rounds to a whole number, and leaves that number in the low bits.
constexpr double shifter = 0x1.8p52;

HC_INLINE Wide exact_sum(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

HC_INLINE Wide exact_product(double a, double b) {
  const double product = a * b;
  return {product, fma(a, b, -product)};
}

HC_INLINE double polynomial(double /*x*/, double c0) { return c0; }

template <class... Higher>
HC_INLINE double polynomial(double x, double c0, Higher... higher) {
  return fma(polynomial(x, higher...), x, c0);
}

HC_INLINE double nearest_whole(double x) { return (x + shifter) - shifter; }
HC_INLINE double power_of_two(double k) { return from_bits((to_bits(k + shifter) + 1023) << 52U); }

/// exp(x) - 1 for x less k ln 2, by Taylor's series.
HC_INLINE Wide reduced_expm1(Wide x, double k) {
  const Wide r = exact_sum(fma(-k, ln2_hi, x.hi), fma(-k, ln2_lo, x.lo));
  const double tail = polynomial(r.hi, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                                 1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600,
                                 1.0 / 6227020800, 1.0 / 87178291200);
  return {r.hi, fma(r.hi * r.hi, tail, fma(r.lo, r.hi, r.lo))};
}

HC_INLINE double doublings(double x) { return nearest_whole(x * 0x1.71547652b82fep+0); }

HC_INLINE double wide_exp(Wide x) {
  const bool extreme = abs(x.hi) > 750;
  x = {extreme ? copysign(750, x.hi) : x.hi, extreme ? 0 : x.lo};
  const double k = doublings(x.hi);
  const Wide growth = reduced_expm1(x, k);
  const Wide sum = exact_sum(1, growth.hi);
  const double half = nearest_whole(k / 2);  // in two steps, to reach subnormals and infinity
  return (sum.hi + (sum.lo + growth.lo)) * power_of_two(half) * power_of_two(k - half);
}

/// For finite x > 0, to about 2^-64: with x = m 2^e, log m = 2 atanh(s) where s = (m - 1) / (m + 1).
HC_INLINE Wide wide_log(double x) {
  const bool subnormal = x < 0x1p-1022;
  const Bits bits = to_bits(subnormal ? x * 0x1p54 : x);
  const Bits biased = (bits + (to_bits(1.0) - to_bits(0x1.6a09e667f3bcdp-1))) >> 52U;
  const double m = from_bits(bits - ((biased - 1023) << 52U));
  const double e = (from_bits(to_bits(shifter) + biased) - shifter) - (subnormal ? 1077 : 1023);

  const Wide below = exact_sum(m, 1);
  const double s = (m - 1) / below.hi;
  const double s_lo = fma(-s, below.lo, fma(-s, below.hi, m - 1)) / below.hi;
  const Wide square = exact_product(s, s);
  const Wide cube = exact_product(square.hi, s);
  const double tail = polynomial(square.hi, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17,
                                 2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25);
  const Wide factor = exact_sum(2.0 / 3, fma(square.hi, tail, 0x1.5555555555555p-55));
  const Wide rest = exact_product(cube.hi, factor.hi);
  const double rest_lo = fma(fma(square.lo, s, cube.lo), factor.hi, fma(cube.hi, factor.lo, rest.lo));

  const Wide series = exact_sum(2 * s, rest.hi);
  const Wide octaves = exact_product(e, ln2_hi);
  const Wide sum = exact_sum(octaves.hi, series.hi);
  const double series_lo = fma(2 * s_lo, fma(square.hi, 1 + square.hi, 1), series.lo + rest_lo);
  return exact_sum(sum.hi, sum.lo + (series_lo + fma(e, ln2_lo, octaves.lo)));
}

/// sin(x + quarter_turns * pi / 2). Past 1e14 neighbouring doubles are a degree apart, and it is NaN.
HC_INLINE double turned_sin(double x, Bits quarter_turns) {
  const double k = nearest_whole(x * 0x1.45f306dc9c883p-1);
  const Wide middle = exact_product(k, half_pi_lo);
  const Wide rough = exact_sum(fma(-k, half_pi_hi, x), -middle.hi);
  const Wide r = exact_sum(rough.hi, fma(-k, half_pi_least, rough.lo - middle.lo));
  const Wide square = exact_product(r.hi, r.hi);
  const double z = square.hi;

  const double odd = polynomial(z, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800,
                                1.0 / 6227020800, -1.0 / 1307674368000, 1.0 / 355687428096000);
  const double even = polynomial(z, 1.0 / 24, -1.0 / 720, 1.0 / 40320, -1.0 / 3628800, 1.0 / 479001600,
                                 -1.0 / 87178291200, 1.0 / 20922789888000, -1.0 / 6402373705728000);
  const double sine = r.hi + fma(r.hi * z, odd, fma(-z / 2, r.lo, r.lo));
  const Wide lead = exact_sum(1, -z / 2);
  const double cosine = lead.hi + fma(z * z, even, lead.lo - fma(r.hi, r.lo, square.lo / 2));

  const Bits quadrant = to_bits(k + shifter) + quarter_turns;
  const double size = (quadrant & 1U) != 0 ? cosine : sine;
  const double value = (quadrant & 2U) != 0 ? -size : size;
  return abs(x) <= 1e14 ? value : not_a_number();
}

/// atan(n / d) for 0 <= n <= d, measured from the nearest of the slopes 0, 1/2 and 1.
HC_INLINE Wide shallow_angle(double n, double d) {
  const bool steep = n > 0.72 * d;
  const bool flat = n < 0.4 * d;
  const double slope = where(flat, 0.0, where(steep, 1.0, 0.5));
  const double base_hi = where(flat, 0.0, where(steep, half_pi_hi / 2, 0x1.dac670561bb4fp-2));
  const double base_lo = where(flat, 0.0, where(steep, half_pi_lo / 2, 0x1.a2b7f222f65e2p-56));
  const double r = fma(-slope, d, n) / fma(slope, n, d);
  // A Chebyshev fit of (atan(r) / r - 1) / r^2 for r^2 in [0, 0.161].
  const double tail =
      polynomial(r * r, -0.3333333333333333, 0.19999999999997511, -0.14285714285094217, 0.11111111050680628,
                 -0.09090906060841511, 0.07692218685357077, -0.06665026816405203, 0.058627652754874804,
                 -0.05110367162244758, 0.0399744067157711, -0.02011575311026151);
  const Wide sum = exact_sum(base_hi, r);
  return {sum.hi, sum.lo + fma(r * r * r, tail, base_lo)};
}

HC_INLINE bool sign_set(double x) { return copysign(1, x) < 0; }

}  // namespace detail

HC_INLINE double exp(double x) { return detail::wide_exp({x, 0}); }

HC_INLINE double log(double x) {
  const double finite = detail::wide_log(x).hi;
  return where(x > 0, where(x < infinity(), finite, x), where(x == 0, -infinity(), not_a_number()));
}

HC_INLINE double sin(double x) { return where(x == 0, x, detail::turned_sin(x, 0)); }
HC_INLINE double cos(double x) { return detail::turned_sin(x, 1); }
HC_INLINE double tan(double x) { return sin(x) / cos(x); }

HC_INLINE double tanh(double x) {
  const double twice = min(2 * abs(x), 40.0);
  const double k = detail::doublings(twice);
  const detail::Wide growth = detail::reduced_expm1({twice, 0}, k);
  const double scale = detail::power_of_two(k);
  const double expm1 = fma(scale, growth.lo, fma(scale, growth.hi, scale - 1));
  return copysign(expm1 / (expm1 + 2), x);
}

HC_INLINE double atan2(double y, double x) {
  const double small = min(abs(x), abs(y));
  const double large = max(abs(x), abs(y));
  const double scale = where(large > 0x1p1000, 0.25, where(large < 0x1p-900, 0x1p100, 1.0));
  // 0 or infinite. Written as two tests, it keeps GCC from vectorising.
  const bool degenerate = large + large == large;
  const detail::Wide angle = detail::shallow_angle(where(degenerate, equal(small, infinity()), small * scale),
                                                   where(degenerate, 1.0, large * scale));
  // The result is some quarter turns, plus or minus that angle.
  const bool upright = abs(y) > abs(x);
  const bool backward = detail::sign_set(x);
  const double turns = where(upright, 1.0, where(backward, 2.0, 0.0));
  const double sense = upright != backward ? -1 : 1;
  const detail::Wide sum = detail::exact_sum(turns * detail::half_pi_hi, sense * angle.hi);
  return copysign(sum.hi + (sum.lo + fma(turns, detail::half_pi_lo, sense * angle.lo)), y);
}

HC_INLINE double erf(double x) {
  // Chebyshev fits: of erf(x) / x - 1 in x^2 up to 1, and of erfc(x) exp(x^2) in (x - 2) / (x + 2) up to 6.
  const double inner = detail::polynomial(
      x * x, 0.1283791670955126, -0.3761263890318375, 0.11283791670954879, -0.026866170645076792,
      0.0052239776248180145, -0.000854832698083379, 0.0001205533111164271, -1.4925595266831182e-05,
      1.6461000484121368e-06, -1.6350312701054695e-07, 1.4659775274047436e-08, -1.1372848856791674e-09,
      5.957176147748911e-11);
  const double a = min(abs(x), 6.0);
  const double outer = detail::polynomial(
      (a - 2) / (a + 2), 0.25539567631050575, -0.4271858474139585, 0.24165819424246585, -0.07897858101570611,
      0.0037328924043978336, 0.006997461736971578, -0.00084714325299195, -0.0009819769411038642,
      4.355558686575482e-05, 0.00017435947400205157, 2.7527175557227246e-05, -2.7562209161129353e-05,
      -1.3998283772784976e-05, 1.3058577122278017e-06, 4.011749647325067e-06, 1.272567661840228e-06,
      -1.1352571477273627e-06);
  const double decay = detail::wide_exp(detail::exact_product(-a, a));
  return where(a < 1, fma(x, inner, x), copysign(fma(-decay, outer, 1), x));
}

/// With the special cases of C's pow.
HC_INLINE double pow(double x, double y) {
  const double size = abs(x);
  const detail::Wide finite = detail::wide_log(size);
  const bool ordinary = size > 0 && size < infinity();
  const detail::Wide exponent = detail::exact_product(y, where(ordinary, finite.hi, log(size)));
  const double power =
      where(size == 1 && y == y, 1.0, detail::wide_exp({exponent.hi, fma(y, finite.lo, exponent.lo)}));
  const bool whole = floor(y) == y;
  const bool odd = whole && floor(y / 2) != y / 2;
  const double value =
      where(x < 0 && ordinary && !whole, not_a_number(), where(odd, copysign(power, x), power));
  return where(y == 0 || x == 1, 1.0, value);
}

HC_INLINE float exp(float x) { return float(exp(double(x))); }
HC_INLINE float log(float x) { return float(log(double(x))); }
HC_INLINE float sin(float x) { return float(sin(double(x))); }
HC_INLINE float cos(float x) { return float(cos(double(x))); }
HC_INLINE float tan(float x) { return float(tan(double(x))); }
HC_INLINE float tanh(float x) { return float(tanh(double(x))); }
HC_INLINE float erf(float x) { return float(erf(double(x))); }
HC_INLINE float atan2(float y, float x) { return float(atan2(double(y), double(x))); }
HC_INLINE float pow(float x, float y) { return float(pow(double(x), double(y))); }

}  // namespace halocline::math

#endif
