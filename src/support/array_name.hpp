#pragma once

#include "support/element.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace halocline {

/// What must be said of a file that has only numbers, in C order.
struct RawFormat {
  std::vector<Index> shape;
  ElementType type;
  /// The bytes before the first number.
  Index offset = 0;
};

/// The indices along one axis from `first` up to, but not including, `end`. Negative ones count from its end.
struct AxisCrop {
  std::string axis;
  Index first = 0;
  Index end = 0;
};

/// Where an array is.
struct ArrayName {
  fs::path file;
  /// Empty for the file's only one.
  std::string dataset;
  std::optional<RawFormat> raw;
  /// Axes that are held at one index, which counts from the end if it is negative.
  std::vector<std::pair<std::string, Index>> selection;
  /// The axes that are left are taken in reverse order.
  bool is_transposed = false;
  /// Applied last, so x, y and z mean the axes after the selection and the transposing.
  std::vector<AxisCrop> crop;

  [[nodiscard]] bool is_whole() const { return selection.empty() && !is_transposed && crop.empty(); }
};

/// From FILE or FILE:DATASET. Both parts may have colons, so what exists decides where to cut.
ArrayName existing_array(const std::string& text);

/// The same for a file that need not exist. A colon cuts after an extension such as .h5, or before a slash.
ArrayName new_array(const std::string& text);

/// Whether a file of this name is expected to be HDF5.
bool has_hdf5_extension(const fs::path& path);

/// The types that `parse_element_type` takes, for messages.
inline constexpr std::string_view element_types =
    "u8, i8, u16, i16, u32, i32, u64, i64, f16, f32 or f64, with 'be' after it if it is big-endian";

}  // namespace halocline
