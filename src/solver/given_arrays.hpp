#pragma once

#include "halocline/array.hpp"
#include "io/formats/array_file.hpp"

namespace halocline {

/// How a caller's array lies in memory, once that has been checked.
struct ArrayForm {
  ElementType type;
  Shape shape;
  /// In bytes.
  Shape pitches;
};

/// Throws `InputError`, in which the array is called `name`.
ArrayForm checked_form(const ArrayIn& array, const std::string& name);

/// The caller's array of that name, as if it were a file, or else the file. Throws `InputError`.
std::unique_ptr<ArrayFile> open_input(const GivenArrays& given, const ArrayName& name);

}  // namespace halocline
