// What a filter does at one cell, on the host and on a GPU.
#ifndef HALOCLINE_KERNELS_FILTERS_CELL_HPP
#define HALOCLINE_KERNELS_FILTERS_CELL_HPP

#include "math/arithmetic.hpp"

namespace halocline::filter {

// NOLINTBEGIN(performance-enum-size): NVRTC has no <cstdint>

/// What lies beyond the ends of an axis, by scipy.ndimage's names.
enum class Mode { Reflect, Mirror, Nearest, Wrap, Constant };

/// How the values in a window become one.
enum class Kind {
  /// The cell's own value.
  Copy,
  /// A chain of fused multiply-adds in C order.
  Sum,
  /// With the roundings of SciPy's `correlate` and `correlate1d`. A result that is cut off to an integer
  /// shows its last bit.
  PlainSum,
  PlainLine,
  Minimum,
  Maximum,
  /// The value with so many others below it.
  Rank
};

/// What becomes of that value `v`, given the cell of a second array, `other`, and a number `c`.
enum class Finish {
  Keep,
  Square,
  Root,
  /// v / c
  Divide,
  /// 1 if v > c, and otherwise 0.
  Above,
  /// 0 for a NaN, and otherwise 1.
  IsValid,
  ZeroForNan,
  /// c
  Fill,
  // The rest read the second array.
  Add,
  Multiply,
  AddSquare,
  /// sqrt(other + v^2)
  RootOfSum,
  /// other / (v + c)
  DivideOther,
  /// other / v * c, or a NaN where v is 0.
  Normalise
};

// NOLINTEND(performance-enum-size)

struct Ending {
  Finish finish = Finish::Keep;
  double number = 0;
  /// Unless this is 0, the result is then cut off to an integer, which wraps round in so many bits.
  int bits = 0;
  bool is_signed = false;
};

HC_INLINE constexpr bool reads_other(Finish finish) { return finish >= Finish::Add; }

/// The image of an index at which `Mode::Constant` has its value.
constexpr Index beyond = -1;

HC_INLINE Index image(Mode mode, Index index, Index length) {
  if (index >= 0 && index < length) return index;
  if (mode == Mode::Constant) return beyond;
  if (mode == Mode::Nearest || length == 1) return index < 0 ? 0 : length - 1;
  const Index mirrored = mode == Mode::Reflect ? 2 * length - 1 : 2 * length - 2;
  const Index period = mode == Mode::Wrap ? length : mirrored + (mode == Mode::Reflect ? 1 : 0);
  // Only a window that is wider than the array needs the slow remainder.
  if (index < -period || index >= period) index %= period;
  if (index < 0) index += period;
  return index < length ? index : mirrored - index;
}

template <class Real>
HC_INLINE Real finished(Finish finish, Real value, Real other, Real number) {
  switch (finish) {
    case Finish::Keep: return value;
    case Finish::Square: return value * value;
    case Finish::Root: return math::sqrt(value);
    case Finish::Divide: return value / number;
    case Finish::Above: return math::less(number, value);
    case Finish::IsValid: return math::equal(value, value);
    case Finish::ZeroForNan: return math::where(math::equal(value, value), value, Real{});
    case Finish::Fill: return number;
    case Finish::Add: return other + value;
    case Finish::Multiply: return other * value;
    case Finish::AddSquare: return other + value * value;
    case Finish::RootOfSum: return math::sqrt(other + value * value);
    case Finish::DivideOther: return other / (value + number);
    default: return value == 0 ? static_cast<Real>(not_a_number()) : other / value * number;
  }
}

HC_INLINE double wrapped(double value, int bits, bool is_signed) {
  const double whole = math::trunc(value);
  if (bits == 64) return is_signed || whole >= 0 ? whole : whole + 0x1p64;
  const double span = from_bits(static_cast<Bits>(1023 + bits) << 52U);
  const double share = from_bits(static_cast<Bits>(1023 - bits) << 52U);
  return whole - span * math::floor(whole * share + (is_signed ? 0.5 : 0));
}

template <class Real>
HC_INLINE Real ended(const Ending& ending, Real value, Real other) {
  const Real result = finished(ending.finish, value, other, static_cast<Real>(ending.number));
  return ending.bits == 0 ? result : static_cast<Real>(wrapped(result, ending.bits, ending.is_signed));
}

/// Which of 0 and -0 is the lesser depends on who compares them, so a chosen value is never -0.
template <class Real>
HC_INLINE Real unsigned_zero(Real value) {
  return value + Real{};
}

}  // namespace halocline::filter

#endif
