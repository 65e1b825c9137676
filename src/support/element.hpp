#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/precision.hpp"

namespace halocline {

/// How a file stores one number.
struct ElementType {
  enum class Kind : std::uint8_t { Unsigned, Signed, Float };

  Kind kind = Kind::Float;
  Index bytes = 8;
  bool big_endian = false;

  /// "u16", "f32" and so on.
  [[nodiscard]] std::string name() const;
  /// The narrower precision that holds every value, or else f64.
  [[nodiscard]] Precision precision() const {
    return bytes <= (kind == Kind::Float ? 4 : 2) ? Precision::F32 : Precision::F64;
  }
};

/// From "u16", "uint16", "u16be", or NumPy's ">u2".
std::optional<ElementType> parse_element_type(std::string_view text);

/// Values that lie `stride` bytes apart.
template <class Byte>
struct Strided {
  Byte* first;
  Index stride;
};

void decode(ElementType type, Strided<const std::byte> from, Index count, Precision precision,
            Strided<std::byte> to);

/// Stores values as `type`, which must be in this host's byte order and not f16. An integer is rounded, with
/// ties to even, and saturates; a NaN becomes 0. Returns whether a finite value became infinite.
bool encode(Precision precision, Strided<const std::byte> from, Index count, ElementType type,
            Strided<std::byte> to);

}  // namespace halocline
