#include "support/known_files.hpp"

#include <sys/stat.h>

namespace halocline {

KnownFiles::KnownFiles(const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0) identities_.emplace(status.st_dev, status.st_ino);
  }
}

bool KnownFiles::has(const fs::path& path) const {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && identities_.contains({status.st_dev, status.st_ino});
}

}  // namespace halocline
