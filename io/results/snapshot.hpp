#pragma once

#include "core/layout.hpp"
#include "io/results/stored_array.hpp"
#include "support/files.hpp"

namespace halocline {

inline constexpr int snapshot_format_version = 1;

/// What all snapshots of a run have in common.
struct SnapshotFormat {
  int dims = 1;
  Offset size;
  /// The precision that the run computes in.
  Precision computed = Precision::F64;
  /// A level of gzip.
  int compression = 0;
  std::vector<StoredArray> arrays;
  std::function<double(int axis, Index index, bool staggered)> coordinate;
  std::string case_text;

  /// Of one file's arrays, before compression.
  [[nodiscard]] double bytes() const;
};

inline std::optional<std::string> overflow_warning(const Communicator& communicator,
                                                   const SnapshotFormat& format) {
  return overflow_warning(communicator, format.arrays, "a snapshot");
}

/// A file of arrays on the whole grid, while it is being written. Every call is collective, and throws
/// `SharedError`. Unless it is published, it leaves nothing.
class GridWriter {
 public:
  GridWriter() = default;
  GridWriter(const GridWriter&) = delete;
  GridWriter& operator=(const GridWriter&) = delete;
  virtual ~GridWriter() = default;

  /// The cells are packed, in the run's precision, and may be changed. The box is a stretch of the file, as
  /// `Stretches` gives it.
  virtual void write(std::size_t array, const Box& box, std::byte* cells) = 0;
  virtual void publish() = 0;
};

/// Its arrays are those of the format.
std::unique_ptr<GridWriter> begin_snapshot(const Communicator& communicator, const fs::path& path,
                                           const SnapshotFormat& format, Moment moment);

/// The case's text in a snapshot. Throws `InputError`.
std::string read_case_text(const fs::path& snapshot);

}  // namespace halocline
