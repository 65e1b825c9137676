#pragma once

#include <set>
#include <vector>

#include "support/files.hpp"

namespace halocline {

/// Files and folders that are known again under any name, at a cost that does not grow with their number.
class KnownFiles {
 public:
  /// Those that do not exist are left out.
  explicit KnownFiles(const std::vector<fs::path>& paths);

  [[nodiscard]] bool has(const fs::path& path) const;

 private:
  /// Each one's device and inode.
  std::set<std::pair<std::uint64_t, std::uint64_t>> identities_;
};

}  // namespace halocline
