#pragma once

#include "cli/console.hpp"
#include "support/array_name.hpp"

namespace halocline::cli {

/// Prints a file's format and attributes, and its arrays or the one that is named. Throws `InputError`.
void describe_file(ArrayName name, const Console& console);

}  // namespace halocline::cli
