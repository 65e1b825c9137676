#pragma once

#include "io/formats/array_file.hpp"

namespace halocline::cli {

/// Places among the input's axes, in array order.
using Places = std::vector<int>;

std::string words_for(const ArrayInfo& array, const Places& places, std::string_view separator = ", ");

/// The axes that a filter runs along, and those that were named, which a list may follow in another order.
struct AxisChoice {
  const ArrayInfo& array;
  Places filtered;
  Places named;
  /// Neither a flag nor a list chose them.
  bool is_default = false;

  /// Which item of a flag's list of so many is for the axis at this place. Throws `InputError`.
  [[nodiscard]] std::size_t item_for(const std::string& flag, std::size_t items, int place) const;

  template <class T>
  [[nodiscard]] T value_for(const std::string& flag, const std::vector<T>& values, int place,
                            const T& otherwise) const {
    return values.empty() ? otherwise : values[item_for(flag, values.size(), place)];
  }
};

/// `reaches` says whether each item of the filter's list, or each axis of its kernel, reaches other cells.
/// `named` is the text of `--axes`, if any. Throws `InputError`.
AxisChoice choose_axes(const ArrayInfo& array, const std::vector<bool>& reaches, bool has_kernel,
                       const std::string& named);

}  // namespace halocline::cli
