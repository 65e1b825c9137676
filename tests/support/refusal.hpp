#pragma once

#include <functional>
#include <string>

#include "core/error.hpp"

namespace halocline::test {

/// The message of the error that `action` throws, or else "accepted".
template <class Thrown = InputError>
std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace halocline::test
