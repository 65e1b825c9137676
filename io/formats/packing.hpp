#pragma once

#include <functional>
#include <span>
#include <vector>

#include "support/element.hpp"

namespace halocline {

/// How stored numbers become values.
struct Packing {
  struct Range {
    double least = -infinity();
    double most = infinity();

    [[nodiscard]] bool excludes(double value) const { return value < least || value > most; }
    [[nodiscard]] bool is_open() const { return least == -infinity() && most == infinity(); }
  };

  /// Stored numbers that become NaN.
  std::vector<double> missing;
  /// So do numbers outside these ranges, which hold before and after scaling.
  Range valid_stored;
  Range valid_scaled;
  double scale = 1;
  double offset = 0;
  /// Of the values, where the stored type does not decide it.
  std::optional<Precision> precision;

  [[nodiscard]] bool is_plain() const;
  void unpack(std::span<double> values) const;
};

struct NumericAttribute {
  /// None if it is absent, or is not numeric.
  std::vector<double> values;
  ElementType type;
};

/// An array's attributes, by name.
struct AttributeReader {
  std::function<NumericAttribute(const char*)> numbers;
  /// Empty if it is absent, or is not text.
  std::function<std::string(const char*)> text;
};

/// By the conventions of netCDF and CF, which may also change the sign of `stored`. `unwritten` is what the
/// file has where nothing was written, unless an attribute says otherwise.
Packing packing_by_convention(ElementType& stored, const AttributeReader& attributes,
                              std::optional<double> unwritten);

}  // namespace halocline
