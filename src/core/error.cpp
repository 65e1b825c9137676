#include "core/error.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <new>
#include <system_error>

namespace halocline {

Error as_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return RunError("out of host memory");
  if (dynamic_cast<const std::system_error*>(&exception) != nullptr) return RunError(exception.what());
  return RunError(std::string("a fault in Halocline itself; please report it: ") + exception.what());
}

void print_error(std::string_view kind, std::string_view message) {
  std::fputs(fmt::format("halocline: {}: {}\n", kind, message).c_str(), stderr);
}

}  // namespace halocline
