#include "io/formats/output/hidden_files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>

namespace halocline {
namespace {

/// The hidden folder has the name of the hidden file, and then this.
constexpr std::string_view folder_ending = "-files";

/// What the signal handler needs.
struct Doomed {
  std::array<char, PATH_MAX> file{};
  std::array<char, PATH_MAX> folder{};
  std::atomic<bool> is_held = false;
  std::atomic<int> waiting_signal = 0;
};

Doomed& doomed() {
  static Doomed state;
  return state;
}

/// With only the calls that a signal handler may make.
void remove_flat_folder(const char* path) {
  // Another thread may add a file meanwhile.
  constexpr int attempts = 8;
  for (int attempt = 0; attempt < attempts && rmdir(path) != 0 && errno != ENOENT; ++attempt) {
    const Descriptor folder(open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    alignas(dirent64) std::array<char, 8192> entries{};
    for (long bytes = 0;
         (bytes = syscall(SYS_getdents64, folder.get(), entries.data(), entries.size())) > 0;) {
      for (long at = 0; at < bytes; at += reinterpret_cast<const dirent64*>(&entries[at])->d_reclen)
        unlinkat(folder.get(), &entries[at + offsetof(dirent64, d_name)], 0);
    }
  }
}

void on_interrupt(int caught) {
  doomed().waiting_signal = caught;
  if (doomed().is_held) return;
  remove_flat_folder(doomed().folder.data());
  unlink(doomed().file.data());
  std::signal(caught, SIG_DFL);
  std::raise(caught);
}

/// A volume that was interrupted is large, hidden and useless.
void remove_on_interrupt(const std::string& file, const std::string& folder) {
  if (folder.size() >= PATH_MAX) return;
  doomed().file[file.copy(doomed().file.data(), file.size())] = '\0';
  doomed().folder[folder.copy(doomed().folder.data(), folder.size())] = '\0';
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, on_interrupt) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

}  // namespace

HiddenFiles::HiddenFiles(const Communicator& communicator, const fs::path& path, double bytes)
    : file_(communicator, path, bytes, ExitStatus::BadInput),
      folder_(file_.hidden_path().string().append(folder_ending)),
      is_root_(communicator.is_root()) {
  // On every rank, since a launcher kills the rest as soon as one has gone.
  remove_on_interrupt(file_.hidden_path(), folder_);
  // The lock tells the next writer that this one lives.
  if (is_root_) std::ignore = file_.descriptor().try_lock();
}

HiddenFiles::~HiddenFiles() {
  if (is_root_) remove_flat_folder(folder_.c_str());
}

void HiddenFiles::make_folder() const {
  if (mkdir(folder_.c_str(), 0777) != 0) fail_writing(file_.path());
}

void HiddenFiles::discard() const {
  remove_flat_folder(folder_.c_str());
  file_.discard();
}

void remove_abandoned_hidden_files(const fs::path& path) {
  remove_abandoned_partials(path);
  // A folder that has outlived its file has no writer.
  const std::string own = intended_name(partial_name(path));
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::absolute(path).parent_path(), ignored)) {
    const std::string& folder = entry.path().native();
    if (!folder.ends_with(folder_ending)) continue;
    const fs::path file = folder.substr(0, folder.size() - folder_ending.size());
    if (intended_name(file) == own && !fs::exists(file, ignored)) remove_flat_folder(folder.c_str());
  }
}

HeldInterrupts::HeldInterrupts() { doomed().is_held = true; }

HeldInterrupts::~HeldInterrupts() {
  doomed().is_held = false;
  if (const int number = doomed().waiting_signal; number != 0) std::raise(number);
}

}  // namespace halocline
