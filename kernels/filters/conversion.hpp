// Takes a caller's array, of any type and strides, to and from the packed arrays that filters work on.
#ifndef HALOCLINE_KERNELS_FILTERS_CONVERSION_HPP
#define HALOCLINE_KERNELS_FILTERS_CONVERSION_HPP

#include "kernels/filters/anywhere.hpp"

namespace halocline::filter {

// NOLINTNEXTLINE(performance-enum-size): NVRTC has no <cstdint>
enum class Type { Bool, U8, U16, U32, U64, I8, I16, I32, I64, F32, F64 };

/// Calls `action` with a value of that type.
template <class Action>
HC_INLINE void with_stored(Type type, const Action& action) {
  switch (type) {  // NOLINTBEGIN(bugprone-branch-clone)
    case Type::Bool: return action(false);
    case Type::U8: return action(static_cast<unsigned char>(0));
    case Type::U16: return action(static_cast<unsigned short>(0));
    case Type::U32: return action(0U);
    case Type::U64: return action(Bits{});
    case Type::I8: return action(static_cast<signed char>(0));
    case Type::I16: return action(short{});
    case Type::I32: return action(0);
    case Type::I64: return action(Index{});
    case Type::F32: return action(0.0F);
    default: return action(0.0);
  }  // NOLINTEND(bugprone-branch-clone)
}

/// As in SciPy, an integer is cut off and wraps round. A NaN becomes 0.
template <class Stored>
HC_INLINE Stored cut_off(double value) {
  if constexpr (Stored(1) / 2 != 0) {  // NOLINT(bugprone-integer-division): this tells floats from integers
    return static_cast<Stored>(value);
  } else {
    if (math::abs(value) < 0x1p63) return static_cast<Stored>(static_cast<Index>(value));
    if (!(value > 0)) return static_cast<Stored>(value < 0 ? Bits{1} << 63U : 0);
    if (Stored(-1) < Stored(1)) return static_cast<Stored>(~Bits{} >> 1U);
    return static_cast<Stored>(value < 0x1p64 ? static_cast<Bits>(value) : ~Bits{});
  }
}

template <class Real>
struct Conversion {
  Real* packed;
  char* strided;
  Index cells;
  Type type;
  /// From the caller's array to the packed one.
  bool packs;
  int axis_count;
  Index lengths[most_axes];
  /// In bytes.
  Index strides[most_axes];

  [[nodiscard]] HC_INLINE char* place_of(Index cell) const {
    char* place = strided;
    for (int k = axis_count - 1; k > 0; cell /= lengths[k--]) place += cell % lengths[k] * strides[k];
    return place + cell * strides[0];
  }

  /// For `count` cells of one row, from this one on.
  HC_INLINE void compute(Index cell, Index count = 1) const {
    char* const place = place_of(cell);
    const Index stride = strides[axis_count - 1];
    Real* const values = packed + cell;
    with_stored(type, [&](auto zero) {
      using Stored = decltype(zero);
      if (packs) {
        for (Index k = 0; k < count; ++k)
          values[k] = static_cast<Real>(*reinterpret_cast<const Stored*>(place + k * stride));
      } else {
        for (Index k = 0; k < count; ++k)
          *reinterpret_cast<Stored*>(place + k * stride) = cut_off<Stored>(values[k]);
      }
    });
  }
};

}  // namespace halocline::filter

#endif
