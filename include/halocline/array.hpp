#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace halocline {

/// Numbers in memory that this does not own. The axes are in array order, so x is last.
template <class Pointer>
struct StridedArray {
  /// The number whose indices are all 0.
  Pointer data = nullptr;
  /// As `dtype` in a case: "f64", "u8", "i16be" and so on.
  std::string type = "f64";
  std::vector<std::int64_t> shape;
  /// In bytes, and of either sign. If there are none, the numbers are packed in C order.
  std::vector<std::int64_t> strides = {};  // NOLINT(readability-redundant-member-init): it may be left out
};

using ArrayIn = StridedArray<const void*>;
using ArrayOut = StridedArray<void*>;

/// By the name that stands for each in a case, as in `{ file = "NAME" }`.
using GivenArrays = std::map<std::string, ArrayIn>;

}  // namespace halocline
