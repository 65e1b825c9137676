#pragma once

#include <cstdint>
#include <string_view>

#include "math/portable.hpp"

namespace halocline {

enum class Precision : std::uint8_t { F32, F64 };

constexpr Index bytes_of(Precision precision) { return precision == Precision::F32 ? 4 : 8; }
/// The cells in the 16 bytes that one instruction of a GPU can move.
constexpr int cells_in_piece(Precision precision) { return static_cast<int>(16 / bytes_of(precision)); }
constexpr std::string_view name_of(Precision precision) {
  return precision == Precision::F32 ? "f32" : "f64";
}

/// Calls `action` with a zero of the matching C++ type.
template <class Action>
decltype(auto) with_type(Precision precision, const Action& action) {
  if (precision == Precision::F32) return action(float{});
  return action(double{});
}

/// The way back from such a type.
template <class Real>
inline constexpr Precision precision_of = sizeof(Real) == sizeof(float) ? Precision::F32 : Precision::F64;

}  // namespace halocline
