#include "io/hdf5/write_guard.hpp"

namespace halocline {
namespace {

thread_local std::string* guarded_failure = nullptr;

}  // namespace

WriteGuard::WriteGuard(std::string& failure) { guarded_failure = &failure; }
WriteGuard::~WriteGuard() { guarded_failure = nullptr; }

bool WriteGuard::is_active() { return guarded_failure != nullptr; }

void WriteGuard::note(const std::string& cause) {
  if (guarded_failure->empty()) *guarded_failure = cause;
}

}  // namespace halocline
