#pragma once

#include <dlfcn.h>

#include "core/error.hpp"

namespace halocline {

/// A shared library that is loaded only when it is needed, and then for good.
class LateLibrary {
 public:
  /// `advice` is for when the library or one of its functions is absent.
  LateLibrary(const std::string& name, const std::string& advice)
      : handle_(dlopen(name.c_str(), RTLD_NOW)), failure_(" from " + name + "; " + advice) {}

  template <class Function>
  [[nodiscard]] Function* find(const std::string& name) const {
    void* symbol = handle_ != nullptr ? dlsym(handle_, name.c_str()) : nullptr;
    if (symbol == nullptr) throw RunError("cannot load " + name + failure_);
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  void* handle_;
  std::string failure_;
};

}  // namespace halocline

/// Declares `member` as the function `name` of the `LateLibrary` that is called `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define HC_LATE_FUNCTION(member, name) decltype(name)* member = library.find<decltype(name)>(#name)
