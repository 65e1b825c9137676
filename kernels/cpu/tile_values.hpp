#pragma once

#include "kernels/cpu/tile_run.hpp"

namespace halocline {

/// One plane of a value, addressed by global x and y.
struct TilePlane {
  std::byte* data = nullptr;
  Offset origin;
  Index pitch = 0;
  Index cell_bytes = 0;

  [[nodiscard]] Index bytes_to(Index x, Index y) const {
    return (x - origin[0] + (y - origin[1]) * pitch) * cell_bytes;
  }
  [[nodiscard]] std::byte* at(Index x, Index y) const { return data + bytes_to(x, y); }
  [[nodiscard]] Rows from(const Offset& corner) const { return {at(corner[0], corner[1]), pitch}; }
};

inline bool has_plane(const Box& box, Index z) { return z >= box.lo[2] && z < box.hi[2]; }
inline Box at_plane(const Box& box, Index z) { return with_range(box, 2, z, z + 1); }

/// With nothing yet to read or write.
Sweep sweep_over(const Box& box, const HostLaunch& launch, double time);

/// The live planes of a pass's values in one tile, in the arrays or in a thread's scratch memory. Ghost cells
/// are written into them, from the values just computed, so no sweep tests for a face.
class TileValues {
 public:
  /// Rows or columns of ghosts, the same in every plane.
  struct GhostLine {
    const GhostSweep* rule;
    Box cells;
    Offset image;
    Index distance;
  };

  /// The cells of a value that this tile needs.
  struct Area {
    Box real;
    Box with_ghosts;
    bool in_array = false;
    std::vector<GhostLine> ghost_lines;
    /// In the array the first real plane, and otherwise the first slot of a ring.
    TilePlane first;
    Index plane_bytes = 0;
    std::uint32_t slots = 1;
    std::uint32_t slot_of_first = 0;
    /// An input's first real cell in its array, unless it has a region and may lack that cell.
    const char* fetched_from = nullptr;
    Index array_plane_bytes = 0;
    PlaneRun alike;
    /// Of an array with a region, those that the tile meets.
    std::vector<ArrayView> parts;

    [[nodiscard]] Index plane_to_read(Index z) const {
      return z >= alike.first && z < alike.end ? alike.first : z;
    }
    [[nodiscard]] std::byte* data_of(Index z) const {
      const auto age = static_cast<std::uint32_t>((in_array ? plane_to_read(z) : z) - real.lo[2]);
      return first.data + (in_array ? age : (slot_of_first + age) % slots) * plane_bytes;
    }
  };

  TileValues(const CpuPass& pass, const HostLaunch& launch, const Box& tile, std::byte* scratch);

  [[nodiscard]] const Area& operator[](ValueId value) const { return areas_[value]; }
  [[nodiscard]] const ArrayView& array_of(ValueId value) const {
    return launch_.arrays[pass_.values[value].array];
  }

  /// Brings a plane of an input into its ring, with its ghosts.
  void fetch(ValueId input, Index z) const;
  /// For a plane that has been computed into a ring: adds its ghosts, and stores it if it is an output.
  void finish(ValueId value, Index z) const;

  /// Plane z, which is made in the spare plane at `spare` if it lies beyond a face. So may its image, which
  /// is then made at `other`, since no rule works in place.
  [[nodiscard]] TilePlane extended_plane(ValueId value, Index z, Index spare, Index other) const;

 private:
  [[nodiscard]] Area area_of(ValueId index, Offset grid_size) const;
  [[nodiscard]] std::vector<GhostLine> find_ghost_lines(FieldId field, const Area& area) const;
  [[nodiscard]] TilePlane array_plane(ValueId value, Index z) const;
  [[nodiscard]] ArrayView as_array(ValueId value, Index z) const;
  [[nodiscard]] TilePlane scratch_plane(ValueId value, Index start) const;
  [[nodiscard]] TilePlane plane(ValueId value, Index z) const;
  void apply_rule(ValueId value, const GhostSweep& rule, const Box& box, Rows image, Rows ghost,
                  Index distance) const;
  void add_ghosts(ValueId value, Index z) const;

  int dims_;
  const Pass& pass_;
  const Sweeps& sweeps_;
  const CpuTilePlan& plan_;
  const HostLaunch& launch_;
  Box tile_;
  std::byte* scratch_;
  IdVector<ValueId, Area> areas_;
};

}  // namespace halocline
