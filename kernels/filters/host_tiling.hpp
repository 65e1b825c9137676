#pragma once

#include "kernels/filters/host_rows.hpp"
#include "kernels/filters/operation.hpp"

namespace halocline::filter {

/// How a CPU cuts an array into tiles. The last axis has the rows. `stream` is another, which may be one of
/// length 1 that was added for it.
struct HostTiling {
  Shape shape;
  std::vector<Operation> operations;
  /// The values in a cell: those of a short last axis that no window reaches along, such as colours.
  Index channels = 1;
  std::size_t stream = 0;
  /// Of all windows together.
  Shape first;
  Shape halo;
  std::vector<Mode> modes;
  Shape tile;

  [[nodiscard]] std::size_t last() const { return shape.size() - 1; }
  [[nodiscard]] Index ring_planes() const { return halo[stream] > 0 ? halo[stream] + rows_together : 1; }
};

/// With tiles whose planes fit in a core's cache, and enough of them for the threads.
HostTiling tiling_for(Merged merged, Index cell_bytes, int threads);

/// The padded values of a plane, with rows that begin on cache lines.
Shape plane_shape(const HostTiling& tiling);
Shape tile_counts(const HostTiling& tiling);

}  // namespace halocline::filter
