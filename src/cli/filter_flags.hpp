#pragma once

#include "cli/commands.hpp"

namespace halocline::cli {

/// Refuses flags of `convolve` that do not go together, and returns warnings. Throws `InputError`.
Names check_filter_flags(const ConvolveCommand& command);

}  // namespace halocline::cli
