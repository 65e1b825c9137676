#include "kernels/cpu/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include "core/error.hpp"

namespace halocline {

Library::Library(const std::string& binary) : file_(memfd_create("halocline-kernels", MFD_CLOEXEC)) {
  if (file_.get() < 0 || !file_.write_all(binary)) {
    throw RunError("cannot load the generated kernels: " + system_message());
  }
  handle_ = dlopen(fmt::format("/proc/self/fd/{}", file_.get()).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) throw RunError(fmt::format("cannot load the generated kernels: {}", dlerror()));
}

Library::~Library() { dlclose(handle_); }

void* Library::symbol(const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  if (address == nullptr) throw std::logic_error("the generated kernels lack " + name);
  return address;
}

}  // namespace halocline
