#pragma once

#include <string_view>

#include "halocline/error.hpp"

namespace halocline {

/// The case, a file or a flag is wrong.
struct InputError : Error {
  explicit InputError(const std::string& message) : Error(ExitStatus::BadInput, message) {}
};

/// The machine let us down.
struct RunError : Error {
  explicit RunError(const std::string& message) : Error(ExitStatus::Failed, message) {}
};

/// The status and message that `exception` should end the program with.
Error as_error(const std::exception& exception);

/// "halocline: KIND: MESSAGE" on standard error, from whichever rank calls it.
void print_error(std::string_view kind, std::string_view message);

}  // namespace halocline
