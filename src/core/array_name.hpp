#pragma once

#include "core/element.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace halocline {

/// What must be said of a file that has only numbers, in C order.
struct RawFormat {
  std::vector<Index> shape;
  ElementType type;
  /// The bytes before the first number.
  Index offset = 0;
};

/// Where an array is.
struct ArrayName {
  fs::path file;
  /// Empty for the file's only one.
  std::string dataset;
  std::optional<RawFormat> raw;
};

/// From FILE or FILE:DATASET. Both parts may have colons, so what exists decides where to cut.
ArrayName existing_array(const std::string& text);

/// The same for a file that need not exist. A colon cuts after an extension such as .h5, or before a slash.
ArrayName new_array(const std::string& text);

/// For messages.
inline constexpr std::string_view element_types =
    "u8, i8, u16, i16, u32, i32, u64, i64, f16, f32 or f64, with 'be' after it if it is big-endian";

}  // namespace halocline
