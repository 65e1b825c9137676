// Divisions and square roots without branches. CUDA's usual ones finish with a test for awkward operands and
// a jump, so a thread cannot overlap one with the next. These do the same Newton steps and only note an
// awkward operand; the caller then computes its cells again in the usual way. Zeros, which fill much of many
// grids, are not awkward here.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_HOPEFUL_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_HOPEFUL_CUH

#include "kernels/cuda/device/common.cuh"

namespace halocline::cuda {

/// `value` is correctly rounded if `is_sure`.
template <class Real>
struct Hoped {
  Real value;
  bool is_sure;
};

#ifdef __CUDA_ARCH__

/// The upper word, which as a float has the same order of size, and compares at twice the rate.
HC_INLINE float upper(double a) { return __int_as_float(__double2hiint(a)); }
HC_INLINE bool is_zero(double a) { return ((__double2hiint(a) & 0x7FFFFFFF) | __double2loint(a)) == 0; }

HC_INLINE Hoped<double> hoped_quotient(double a, double b) {
  double seed = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(b));
  // The last bit breaks the tie for a divisor whose significand is all ones.
  double inverse = __hiloint2double(__double2hiint(seed), 1);
  const double error = fma(-b, inverse, 1.0);
  inverse = fma(inverse, fma(error, error, error), inverse);
  inverse = fma(inverse, fma(-b, inverse, 1.0), inverse);
  const double first = a * inverse;
  const double quotient = fma(inverse, fma(-b, first, a), first);
  // The remainder must not underflow, nor the inverse or the quotient. A NaN fails each test.
  const bool is_usual_divisor = fabsf(upper(b)) > 0x1p-120F & fabsf(upper(b)) < 0x1p120F;
  const bool is_usual = fabsf(upper(a)) > 0x1p-119F & fabsf(upper(quotient)) > 0x1p-125F;
  return {copysign(quotient, first),
          is_zero(a) ? is_usual_divisor | is_zero(b) : is_usual_divisor & is_usual};
}

HC_INLINE Hoped<float> hoped_quotient(float a, float b) {
  float inverse = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  inverse = fmaf(inverse, fmaf(-b, inverse, 1.0F), inverse);
  const float first = a * inverse;
  const float quotient = fmaf(inverse, fmaf(-b, first, a), first);
  const bool is_usual_divisor = fabsf(b) > 0x1p-120F & fabsf(b) < 0x1p120F;
  const bool is_usual = fabsf(a) > 0x1p-100F & fabsf(first) > 0x1p-120F & fabsf(first) < 0x1p120F;
  return {copysignf(quotient, first), a == 0 ? is_usual_divisor | (b == 0) : is_usual_divisor & is_usual};
}

HC_INLINE Hoped<double> hoped_root(double a) {
  double seed = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(a));
  const int size = __double2hiint(a) - 0x03500000;
  double inverse = __hiloint2double(__double2hiint(seed), size);
  const double error = fma(a, -(inverse * inverse), 1.0);
  inverse = fma(fma(error, 0.375, 0.5), inverse * error, inverse);
  const double first = a * inverse;
  const double root = fma(fma(first, -first, a), 0.5 * inverse, first);
  return {is_zero(a) ? a : root, is_zero(a) | static_cast<unsigned>(size) < 0x7CA00000U};
}

HC_INLINE Hoped<float> hoped_root(float a) {
  float inverse = 0;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
  const float first = a * inverse;
  const float root = fmaf(fmaf(first, -first, a), 0.5F * inverse, first);
  return {a == 0 ? a : root, (a == 0) | (a > 0x1p-100F & a < 0x1p120F)};
}

#else

// An emulator doubts small results, and spoils them, so that tests need the second try.
template <class Real>
Hoped<Real> doubted_if_small(Real value) {
  const bool is_sure = math::abs(value) > Real(0.001);
  return {is_sure ? value : Real(1), is_sure};
}
template <class Real>
Hoped<Real> hoped_quotient(Real a, Real b) {
  return doubted_if_small(a / b);
}
template <class Real>
Hoped<Real> hoped_root(Real a) {
  return doubted_if_small(math::sqrt(a));
}

#endif

/// A cell function that is given this as its site clears `is_sure` if its results may be wrong.
struct HopefulSite : Site<int> {
  bool& is_sure;

  template <class Real>
  [[nodiscard]] HC_INLINE Real div(Real a, Real b) const {
    return noted(hoped_quotient(a, b));
  }
  template <class Real>
  [[nodiscard]] HC_INLINE Real sqrt(Real a) const {
    return noted(hoped_root(a));
  }

 private:
  template <class Real>
  [[nodiscard]] HC_INLINE Real noted(Hoped<Real> hoped) const {
    is_sure &= hoped.is_sure;
    return hoped.value;
  }
};

/// Before the second try. Without it the first try's operands would be kept in registers for the second.
HC_INLINE void forget_loads() { asm volatile("" ::: "memory"); }

}  // namespace halocline::cuda

#endif
