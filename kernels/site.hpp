#ifndef HALOCLINE_KERNELS_SITE_HPP
#define HALOCLINE_KERNELS_SITE_HPP

#include "math/elementary.hpp"
#include "math/noise.hpp"

namespace halocline {

template <class T>
HC_INLINE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
HC_INLINE constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
HC_INLINE constexpr T clamped(T value, T lo, T hi) {
  return lesser(greater(value, lo), hi);
}

/// A number that kernels are given when they are loaded, so that another value needs no compiling.
union Parameter {
  double wide;
  float narrow;

  template <class Real>
  [[nodiscard]] HC_INLINE Real as() const {
    return sizeof(Real) == sizeof(double) ? static_cast<Real>(wide) : static_cast<Real>(narrow);
  }
};

/// What a generated cell function knows besides the values it reads. The indices are global, on the
/// kernel's axes.
template <class Number>
struct Site {
  Number x;
  Number y;
  Number z;
  double step;
  const double* scalars;

  /// No kernel writes what it reads here, and saying so lets the compiler lift the read out of its loops.
  [[nodiscard]] HC_INLINE double scalar(int number) const {
#ifdef __CUDACC__
    return __ldg(scalars + number);
#else
    return scalars[number];
#endif
  }

  /// Another kind of site may do these in its own way.
  template <class Real>
  static HC_INLINE Real div(Real a, Real b) {
    return math::div(a, b);
  }
  template <class Real>
  static HC_INLINE Real sqrt(Real a) {
    return math::sqrt(a);
  }

  /// Whether the index on an axis, which is inside the grid, lies in [Lo, Hi]; one of them is the grid's end.
  template <int Axis, Index Lo, Index Hi>
  [[nodiscard]] HC_INLINE bool within() const {
    const Number across = Axis == 1 ? y : z;
    const Number index = Axis == 0 ? x : across;
    return Lo == 0 ? index <= static_cast<Number>(Hi) : index >= static_cast<Number>(Lo);
  }
};

}  // namespace halocline

#endif
