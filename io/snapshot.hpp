#pragma once

#include "core/files.hpp"
#include "core/precision.hpp"
#include "decomposition/communicator.hpp"

namespace halocline {

inline constexpr int snapshot_format_version = 1;

/// Arrays move between files and the device in pieces of at most this size.
inline constexpr Index io_piece_bytes = Index{64} << 20U;

/// What all snapshots of a run have in common.
struct SnapshotFormat {
  int dims = 1;
  Offset size;
  Precision precision = Precision::F64;
  Names fields;
  std::function<double(int axis, Index index)> coordinate;
  std::string case_text;
};

struct Moment {
  Index step = 0;
  double time = 0;
};

/// The cells of one of `SnapshotFormat::fields` in a box, packed. The writer may change them.
using FetchCells = std::function<std::byte*(std::size_t field, const Box& box)>;

/// Collective: each rank writes its own block. The file appears whole or not at all. Throws `SharedError`.
void write_snapshot(const Communicator& communicator, const fs::path& path, const SnapshotFormat& format,
                    Moment moment, const Box& block, const FetchCells& fetch);

}  // namespace halocline
