#pragma once

#include <dlfcn.h>

#include <optional>

#include "core/error.hpp"

namespace halocline {

/// A shared library that is loaded only when it is needed, and then for good.
class LateLibrary {
 public:
  /// `advice` is for when the library or one of its functions is absent.
  LateLibrary(const std::string& name, const std::string& advice)
      : handle_(dlopen(name.c_str(), RTLD_NOW)),
        // glibc keeps the message of `dlerror` for each thread
        failure_((handle_ != nullptr ? name : name + " (" + dlerror() + ")") + "; " + advice) {}

  /// Why it could not be loaded, with the advice. Nothing if it was.
  [[nodiscard]] std::optional<std::string> absence() const {
    return handle_ != nullptr ? std::nullopt : std::optional("cannot load " + failure_);
  }

  /// Null if it is absent.
  template <class Function>
  [[nodiscard]] Function* look_for(const std::string& name) const {
    return reinterpret_cast<Function*>(handle_ != nullptr ? dlsym(handle_, name.c_str()) : nullptr);
  }

  template <class Function>
  [[nodiscard]] Function* find(const std::string& name) const {
    auto* function = look_for<Function>(name);
    if (function == nullptr) throw RunError(absence().value_or("cannot load " + name + " from " + failure_));
    return function;
  }

 private:
  void* handle_;
  std::string failure_;
};

}  // namespace halocline

/// Declares `member` as the function `name` of the `LateLibrary` that is called `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define HC_LATE_FUNCTION(member, name) decltype(name)* member = library.find<decltype(name)>(#name)
