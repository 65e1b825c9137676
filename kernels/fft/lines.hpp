#pragma once

#include <cstdint>

#include "kernels/fft/tile.hpp"

namespace halocline::fft {

/// A length, with what its transforms need.
template <class Real>
struct LinePlan {
  int length = 1;
  /// Each is 2, 3, 4 or 5, and their product is the length.
  const int* radices = nullptr;
  int stages = 0;
  /// exp(-2 pi i k / length)
  const Pair<Real>* roots = nullptr;
};

/// A forward transform leaves the frequencies in an order of its own, which is the one that an inverse takes.
/// Neither scales.
enum class LineWork : std::uint8_t {
  Forward,
  Inverse,
  /// Both, with a product by the spectrum between them.
  Filter
};

/// Lines are copied out and back in bundles, which are this wide so that each copy takes whole cache lines.
inline constexpr Index bundle_bytes = 512;

/// At most a bundle of lines, which a CPU transforms in place and side by side, one in each lane of a vector.
/// So a line's bits do not depend on the width of the vectors.
template <class Real>
struct Lines {
  LineWork work = LineWork::Forward;
  LinePlan<Real> plan;
  Pair<Real>* cells = nullptr;
  /// Laid out as the cells are.
  const Pair<Real>* spectrum = nullptr;
  Index count = 0;
  /// From a cell to the next of its line, and to that of the next line.
  Index along = 0;
  Index across = 0;
  /// Aligned, and twice as large as the lines, whose count is rounded up to the widest vector.
  void* room = nullptr;
};

}  // namespace halocline::fft
