#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace halocline {

enum class ExitStatus : std::uint8_t { Done = 0, Failed = 1, BadInput = 2, NonFinite = 3, Interrupted = 75 };

/// A fault that the user can act on. Halocline's own mistakes are `std::logic_error`.
class Error : public std::runtime_error {
 public:
  Error(ExitStatus status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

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
