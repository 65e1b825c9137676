#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace halocline {

/// How a time-blocked GPU kernel goes through a pass.
enum class Scheme : std::uint8_t {
  Any,
  /// It streams along the last axis, and holds each value's planes.
  Planes,
  /// It streams, and holds partial results instead, which suits boxes.
  Partials,
  /// A tile of a 2-D grid is one plane, which suits small grids.
  Flat,
  /// The staged kernel, which streams with its planes in shared memory.
  Staged,
  /// The same for a 1-D or a 2-D grid as one plane.
  Sheet
};

inline bool is_staged(Scheme scheme) { return scheme >= Scheme::Staged; }

/// The shape of a time-blocked GPU kernel.
struct TileShape {
  Scheme scheme = Scheme::Any;
  /// A thread's patch, along x and y.
  int cells = 0;
  int rows = 0;
  /// The threads along x: a warp, or part of one.
  int lanes = 0;
  /// Those of a block. For a strip of a 2-D grid, they form a warp pipeline.
  int warps = 0;
  /// How many planes ahead the inputs are fetched.
  int prefetch = 0;
  int unroll = 0;
  /// The blocks a multiprocessor should have registers for.
  int blocks = 0;
  /// For the staged kernel: the tile's own patches along x and y, a `Keep`, and the instructions that a
  /// shared value must save.
  int columns = 0;
  int bands = 0;
  int keep = 0;
  int saving = 0;
  /// The blocks that share a tile of the blocked kernel, along y.
  int cluster = 0;

  friend auto operator<=>(const TileShape&, const TileShape&) = default;
};

/// Overrules the planner, for tuning and tests. Zeros are left to it. None of it changes a result.
struct TileRequest {
  bool general_only = false;
  TileShape shape;
  /// The planes that a GPU's block streams through.
  int chunk = 0;
  /// The KiB of cache that a CPU thread's tile may fill, and the most cells in its rows.
  int cache = 0;
  int width = 0;

  friend bool operator==(const TileRequest&, const TileRequest&) = default;
};

/// From a list such as "planes,cells=2,rows=4,warps=8". Throws `InputError`.
TileRequest parse_tile_request(std::string_view text);
/// Empty if it requests nothing.
std::string to_text(TileRequest request);

}  // namespace halocline
