// The operators of the language. Every back end and constant folding use these definitions.
#ifndef HALOCLINE_MATH_ARITHMETIC_HPP
#define HALOCLINE_MATH_ARITHMETIC_HPP

#include "math/portable.hpp"

#ifdef __CUDACC__
#define HC_EXACT(name) ::name
#else
#define HC_EXACT(name) __builtin_##name
#endif

namespace halocline::math {

// IEEE 754 fixes the result of each of these, so the platform's own version is safe.
HC_INLINE double fma(double a, double b, double c) { return HC_EXACT(fma)(a, b, c); }
HC_INLINE float fma(float a, float b, float c) { return HC_EXACT(fmaf)(a, b, c); }
HC_INLINE double sqrt(double a) { return HC_EXACT(sqrt)(a); }
HC_INLINE float sqrt(float a) { return HC_EXACT(sqrtf)(a); }
HC_INLINE double abs(double a) { return HC_EXACT(fabs)(a); }
HC_INLINE float abs(float a) { return HC_EXACT(fabsf)(a); }
HC_INLINE double floor(double a) { return HC_EXACT(floor)(a); }
HC_INLINE float floor(float a) { return HC_EXACT(floorf)(a); }
HC_INLINE double trunc(double a) { return HC_EXACT(trunc)(a); }
HC_INLINE double copysign(double a, double b) { return HC_EXACT(copysign)(a, b); }

// `T` may be a SIMD vector too.
// NOLINTBEGIN(misc-redundant-expression): a != a finds a NaN
// clang-format off
template <class T> HC_INLINE T neg(T a) { return -a; }
template <class T> HC_INLINE T add(T a, T b) { return a + b; }
template <class T> HC_INLINE T sub(T a, T b) { return a - b; }
template <class T> HC_INLINE T mul(T a, T b) { return a * b; }
template <class T> HC_INLINE T min(T a, T b) { return a < b || a != a ? a : b; }
template <class T> HC_INLINE T max(T a, T b) { return a > b || a != a ? a : b; }
template <class T> HC_INLINE T less(T a, T b) { return a < b ? T{} + 1 : T{}; }
template <class T> HC_INLINE T at_most(T a, T b) { return a <= b ? T{} + 1 : T{}; }
template <class T> HC_INLINE T equal(T a, T b) { return a == b ? T{} + 1 : T{}; }
template <class T> HC_INLINE T unequal(T a, T b) { return a != b ? T{} + 1 : T{}; }
template <class T> HC_INLINE T both(T a, T b) { return a != 0 && b != 0 ? T{} + 1 : T{}; }
template <class T> HC_INLINE T either(T a, T b) { return a != 0 || b != 0 ? T{} + 1 : T{}; }
template <class C, class T> HC_INLINE T where(C condition, T a, T b) { return condition != 0 ? a : b; }
// clang-format on
// NOLINTEND(misc-redundant-expression)

template <class T>
HC_INLINE T div(T a, T b) {
#ifdef __CUDACC__
  // A GPU divides 0 on a slow path, and fields are often 0 over most of the grid. This has the same bits.
  const bool shortcut = a == 0 && abs(b) >= T(0x1p-126);
  const T quotient = (shortcut ? T(1) : a) / b;
  return shortcut ? a * quotient : quotient;
#else
  return a / b;
#endif
}

/// Floored, as in Python. Each round is exact, and two cover quotients up to 2^100.
HC_INLINE double mod(double a, double b) {
  double rest = fma(-trunc(a / b), b, a);
  rest = fma(-trunc(rest / b), b, rest);
  rest = abs(a) < abs(b) ? a : rest;
  rest = (rest < 0) != (b < 0) && rest != 0 ? rest + b : rest;
  return copysign(rest, b);
}

HC_INLINE float mod(float a, float b) { return float(mod(double(a), double(b))); }

/// A NaN gets the first entry.
HC_INLINE double entry(const double* table, double index) {
  return table[static_cast<int>(index > 0 ? index : 0)];
}

}  // namespace halocline::math

#endif
