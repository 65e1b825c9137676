#pragma once

#include "core/box.hpp"
#include "core/precision.hpp"

namespace halocline {

/// Tiles begin at multiples of `unit` in the whole grid, so a result does not depend on who computes it.
struct FftTiling {
  /// The size of one FFT.
  Offset size;
  /// The results that one FFT gives.
  Offset unit;

  /// A tile and the kernel's spectrum, and on a GPU the library's work area.
  [[nodiscard]] double bytes(Precision precision, bool on_gpu) const {
    return (on_gpu ? 6 : 4) * volume(size) * static_cast<double>(bytes_of(precision));
  }
};

/// For a kernel and a grid of these sizes.
FftTiling plan_fft(Offset kernel, Offset grid, int dims, bool on_gpu);
/// Larger tiles, which are fitted to the grid. They overlap less, and take more memory and longer to set up.
FftTiling plan_wide_fft(Offset kernel, Offset grid, int dims, bool on_gpu);

}  // namespace halocline
