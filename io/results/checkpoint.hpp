#pragma once

#include <map>

#include "io/results/snapshot.hpp"

namespace halocline {

/// Version 2 adds `scalars`, and the times of the snapshots. A run with no such scalars still writes
/// version 1.
inline constexpr int checkpoint_format_version = 2;

/// What a checkpoint holds besides its arrays. It is the run as it was before that step's own output.
struct CheckpointHeader {
  Moment moment;
  std::string case_text;
  /// The checksums of what the case read from files, by key.
  std::map<std::string, Bits> inputs;
  Index diagnostics_rows = 0;
  /// Version 1 has only their steps.
  std::vector<Moment> snapshots;
  /// By name.
  std::map<std::string, double> scalars;
};

struct StateDataset {
  std::string name;
  Offset size;
  Precision precision = Precision::F64;
};

/// The arrays that make up a run's state: its fields, and then the sums of its averages.
struct StateFormat {
  int dims = 1;
  std::vector<StateDataset> datasets;

  [[nodiscard]] double bytes() const;
};

inline std::string sum_dataset(const std::string& view, const std::string& array) {
  return "/sum." + view + "." + array;
}

inline std::string state_dataset(const std::string& field, bool is_previous) {
  return (is_previous ? "/previous/" : "/fields/") + field;
}

std::unique_ptr<GridWriter> begin_checkpoint(const Communicator& communicator, const fs::path& path,
                                             const StateFormat& format, const CheckpointHeader& header);

/// A checkpoint that is sound, but that a later release wrote.
struct LaterFormat : InputError {
  using InputError::InputError;
};

/// A checkpoint, opened by this rank alone. Everything here throws `InputError`, with the cause alone.
class CheckpointReader {
 public:
  /// Checks the header. May throw `LaterFormat`.
  explicit CheckpointReader(const fs::path& path);

  [[nodiscard]] const CheckpointHeader& header() const { return header_; }
  /// Refuses one that the header lacks.
  double scalar(const std::string& name) const;  // NOLINT(modernize-use-nodiscard): it also only checks
  /// Throws unless `found` is the checksum that was stored with the dataset.
  void verify(const std::string& dataset, Bits found) const;
  void read(const StateDataset& dataset, int dims, const Box& box, std::byte* cells) const;

 private:
  struct File;

  std::shared_ptr<File> file_;
  CheckpointHeader header_;
};

}  // namespace halocline
