#pragma once

#include "core/files.hpp"
#include "core/precision.hpp"
#include "decomposition/communicator.hpp"

namespace halocline {

inline constexpr int snapshot_format_version = 1;

/// Arrays move between files and the device in pieces of at most this size.
inline constexpr Index io_piece_bytes = Index{64} << 20U;

struct SnapshotArray {
  std::string name;
  /// The axes on which its values sit half a cell higher.
  std::array<bool, max_axes> stagger{};
};

/// The dataset with the coordinates of an axis.
inline std::string scale_name(int axis, bool staggered) {
  return std::string(axis_names[axis]) + (staggered ? "_staggered" : "");
}

/// What all snapshots of a run have in common.
struct SnapshotFormat {
  int dims = 1;
  Offset size;
  Precision precision = Precision::F64;
  std::vector<SnapshotArray> arrays;
  std::function<double(int axis, Index index, bool staggered)> coordinate;
  std::string case_text;
};

struct Moment {
  Index step = 0;
  double time = 0;
};

/// The cells in a box, packed. The writer may change them.
using FetchCells = std::function<std::byte*(const Box& box)>;
/// Called on all ranks for each of `SnapshotFormat::arrays` in turn.
using OpenArray = std::function<FetchCells(std::size_t array)>;

/// Collective: each rank writes its own block. The file appears whole or not at all. Throws `SharedError`.
void write_snapshot(const Communicator& communicator, const fs::path& path, const SnapshotFormat& format,
                    Moment moment, const Box& block, const OpenArray& open);

}  // namespace halocline
