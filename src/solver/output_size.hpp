#pragma once

#include "case/case.hpp"

namespace halocline {

/// What a whole run leaves on the disk, in bytes, if nothing is compressed and no condition stops it early.
struct OutputSize {
  Index snapshots = 0;
  double of_snapshots = 0;
  Index views = 0;
  double of_views = 0;
  /// The two that are kept, and one that is being written.
  double of_checkpoints = 0;
  /// Probes, with their journal, and diagnostics.
  double of_series = 0;
  bool is_compressed = false;

  [[nodiscard]] double total() const { return of_snapshots + of_views + of_checkpoints + of_series; }
  /// For people.
  [[nodiscard]] std::string text() const;
};

OutputSize output_size(const Case& problem);

}  // namespace halocline
