#pragma once

#include <cstddef>

#include "core/box.hpp"
#include "core/precision.hpp"

namespace halocline {

/// Where the cells of a box lie in a buffer: in C order, with x fastest.
struct Layout {
  Box stored;
  Index cell_bytes = 8;

  [[nodiscard]] Index row_pitch() const { return stored.size()[0]; }
  [[nodiscard]] Index plane_pitch() const { return stored.size()[0] * stored.size()[1]; }
  [[nodiscard]] Index bytes() const { return stored.cells() * cell_bytes; }
  [[nodiscard]] Index position(Offset cell) const {
    const Offset local = cell - stored.lo;
    return local[0] + local[1] * row_pitch() + local[2] * plane_pitch();
  }
};

/// Pads `needed` along x, so that cells whose global index is a multiple of a vector's length are aligned.
Layout aligned_layout(const Box& needed, Index cell_bytes);

/// An array in host or device memory, addressed by global cell.
struct ArrayView {
  std::byte* data = nullptr;
  Layout layout;

  [[nodiscard]] std::byte* at(Offset cell) const { return data + layout.position(cell) * layout.cell_bytes; }
  /// The same memory, with every cell's index `by` higher.
  [[nodiscard]] ArrayView moved(Offset by) const {
    return {data, {shifted(layout.stored, by), layout.cell_bytes}};
  }
};

/// Copies the cells of `box` in `to` from the cells `shift` further on in `from`. If only one of the two has
/// cells of one byte, the values are converted.
struct BoxCopy {
  ArrayView from;
  ArrayView to;
  Box box;
  Offset shift;
};

void copy_on_host(const BoxCopy& copy);

/// Arrays move between files and the device in pieces of at most this size.
inline constexpr Index io_piece_bytes = Index{64} << 20U;

inline std::vector<Box> io_pieces(const Box& box, Precision precision) {
  return slabs(box, io_piece_bytes / bytes_of(precision));
}

}  // namespace halocline
