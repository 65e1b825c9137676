#pragma once

#include "halocline/array.hpp"
#include "kernels/filters/operation.hpp"
#include "support/element.hpp"

namespace halocline {

/// How a filter takes a type that `FilterSetup` names. Throws `InputError`.
std::pair<filter::Type, ElementType> filtered_type(const std::string& name);

/// A caller's array as the kernels of filters take it.
struct CallerArray {
  /// One without axes gets one. Throws `InputError`.
  explicit CallerArray(const ArrayIn& given);
  explicit CallerArray(const ArrayOut& given)
      : CallerArray(ArrayIn{given.data, given.type, given.shape, given.strides}) {}

  /// Whether kernels can work on it as it is.
  [[nodiscard]] bool is_packed(Precision precision) const;
  [[nodiscard]] bool may_overlap(const CallerArray& other) const;

  Shape shape;
  filter::StridedArray cells;
  Index cell_bytes = 0;
};

}  // namespace halocline
