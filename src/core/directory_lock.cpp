#include "core/directory_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "core/error.hpp"
#include "core/process.hpp"
#include "core/stopwatch.hpp"

namespace halocline {

DirectoryLock::DirectoryLock(const fs::path& directory) : path_(directory / ".lock") {
  // Ranks outlive a killed launcher by a second or two.
  constexpr double patience = 3;
  for (const Stopwatch waiting; !try_to_take(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (waiting.seconds() < patience) continue;
    throw InputError(fmt::format("cannot write results to {}: another run is writing there ({})",
                                 directory.string(), read_file(path_, 256).value_or("")));
  }
  // Only messages need this, so a full disk is left for the results to report.
  if (ftruncate(file_->get(), 0) == 0)
    std::ignore = file_->write_all(fmt::format("process {} on {}", getpid(), host_name()));
}

DirectoryLock::~DirectoryLock() { unlink(path_.c_str()); }

bool DirectoryLock::try_to_take() {
  file_ = std::make_unique<Descriptor>(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (file_->get() < 0)
    throw InputError(
        fmt::format("cannot write results to {}: {}", path_.parent_path().string(), system_message()));
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(file_->get(), F_OFD_SETLK, &whole) != 0) {
    is_held_ = errno == EAGAIN || errno == EACCES;
    return !is_held_;
  }
  // The last holder may have removed the file since it was opened.
  struct stat opened{};
  struct stat named{};
  return fstat(file_->get(), &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace halocline
