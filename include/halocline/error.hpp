#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace halocline {

enum class ExitStatus : std::uint8_t { Done = 0, Failed = 1, BadInput = 2, NonFinite = 3, Interrupted = 75 };

/// A fault that the user can act on. Halocline's own mistakes are `std::logic_error`.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  Error(ExitStatus status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

/// An error that every rank of a communicator is throwing, so that they can all unwind and go on in order.
/// Any other exception means that ranks may be left waiting, and must end in `MPI_Abort`.
struct [[gnu::visibility("default")]] SharedError : Error {
  explicit SharedError(const Error& error) : Error(error) {}
};

}  // namespace halocline
