#pragma once

#include "io/array_file.hpp"
#include "io/hdf5.hpp"

namespace halocline::h5 {

// Attributes, and what the conventions of netCDF make of them.

/// Nothing unless it is a real number or an integer.
std::optional<ElementType> element_of(hid_t type);

/// None if the attribute is absent or is not numeric.
std::vector<double> numbers_in(hid_t owner, const char* name);
/// Empty if it is absent or is not one text.
std::string text_in(hid_t owner, const char* name);
Attributes attributes_among(hid_t owner, std::initializer_list<const char*> names);

bool is_marked_unsigned(hid_t dataset);

/// How stored numbers become values, by the CF conventions.
struct Packing {
  std::vector<double> missing;
  /// What a negative number lacks, if it is really unsigned.
  double wrap = 0;
  double scale = 1;
  double offset = 0;

  explicit Packing(hid_t dataset);

  [[nodiscard]] bool is_plain() const { return missing.empty() && wrap == 0 && scale == 1 && offset == 0; }

  template <class T>
  void unpack(std::span<T> row) const {
    for (T& value : row) {
      const double whole = value < 0 ? value + wrap : value;
      const bool is_missing = std::ranges::any_of(
          missing, [&](double mark) { return value == static_cast<T>(mark) || whole == mark; });
      value = static_cast<T>(is_missing ? not_a_number() : whole * scale + offset);
    }
  }
};

}  // namespace halocline::h5
