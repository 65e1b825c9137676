#include "io/hdf5/shared_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "io/hdf5/striping.hpp"
#include "support/process.hpp"
#include "support/stopwatch.hpp"

namespace halocline {

SharedFile::SharedFile(Communicator communicator, fs::path path, double bytes, ExitStatus if_unseen)
    : communicator_(std::move(communicator)), path_(std::move(path)) {
  communicator_.on_root([&] { create(bytes); });
  std::string name = hidden_.path.string();
  std::string root_host = host_name();
  communicator_.broadcast(name);
  communicator_.broadcast(root_host);
  hidden_.path = name;
  communicator_.agree_asleep([&] {
    if (!communicator_.is_root()) join(root_host, if_unseen);
  });
}

void SharedFile::create(double bytes) {
  check_room(path_, bytes);
  hidden_.path = partial_name(path_);
  if (const Striping striping = striping_for(bytes); striping.count > 0) {
    // If this fails, so will the plain call below, which tells why.
    MPI_File striped = MPI_FILE_NULL;
    if (MPI_File_open(MPI_COMM_SELF, name_for_mpi().c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY,
                      FileHints(striping).get(), &striped) == MPI_SUCCESS)
      MPI_File_close(&striped);
  }
  file_ = std::make_unique<Descriptor>(open(hidden_.path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file_->get() < 0) fail_writing(path_);
}

void SharedFile::join(const std::string& root_host, ExitStatus if_unseen) {
  // A network file system may show a new directory a moment late.
  constexpr double patience = 3;
  for (const Stopwatch waiting; waiting.seconds() < patience;) {
    file_ = std::make_unique<Descriptor>(open(hidden_.path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file_->get() >= 0) return;
    if (errno != ENOENT && errno != ESTALE) {
      const std::string cause = system_message();
      throw Error(if_unseen, fmt::format("cannot write {} from {}: {}", path_.string(), host_name(), cause));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  throw Error(
      if_unseen,
      fmt::format("cannot write to {}: the directory is not shared, since {} does not see a file that {} "
                  "has made there; choose one on a file system that all hosts mount",
                  fs::absolute(path_).parent_path().string(), host_name(), root_host));
}

std::string SharedFile::name_for_mpi() {
  // ROMIO takes all before a colon for the name of a file system. Hidden names have none of their own.
  if (hidden_.path.string().find(':') == std::string::npos) return hidden_.path.string();
  if (!directory_)
    directory_ = std::make_unique<Descriptor>(open(hidden_.path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  return fmt::format("/proc/self/fd/{}/{}", directory_->get(), hidden_.path.filename().string());
}

void SharedFile::flush() const {
  communicator_.agree_or_abort(
      [&] {
        if (!file_->flush()) fail_writing(path_);
      },
      [&] { discard(); });
}

void SharedFile::publish() {
  communicator_.on_root([&] {
    // This gives back space that was set aside and not used.
    struct stat status{};
    if (fstat(file_->get(), &status) != 0 || ftruncate(file_->get(), status.st_size) != 0)
      fail_writing(path_);
    publish_file(hidden_.path, path_);
    hidden_.path.clear();
  });
  hidden_.path.clear();
}

void SharedFile::discard() const {
  if (hidden_.path.empty()) return;
  // MPI-IO may still have it open, and would keep its space from the next file.
  if (communicator_.is_root()) std::ignore = truncate(hidden_.path.c_str(), 0);
  unlink(hidden_.path.c_str());
}

}  // namespace halocline
