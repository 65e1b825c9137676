// The argument of the kernel in kernels/cuda/device/window.cuh.
#ifndef HALOCLINE_KERNELS_FILTERS_WINDOW_JOB_HPP
#define HALOCLINE_KERNELS_FILTERS_WINDOW_JOB_HPP

#include "kernels/filters/cell.hpp"

namespace halocline::filter {

template <class Real>
struct TiledAxis {
  Index length;
  /// Along z, these are chunks of planes.
  unsigned tiles;
  /// The window's first offset.
  int first;
  Mode mode;
  /// What the window along this axis finds beyond it under `Mode::Constant`.
  Real outside;
};

/// Volumes of x, y and z that lie one after the other.
template <class Real>
struct WindowJob {
  const Real* input;
  const Real* other;
  Real* output;
  TiledAxis<Real> x;
  TiledAxis<Real> y;
  TiledAxis<Real> z;
  /// The planes of results that a block gives.
  int chunk;
  /// Every row of the arrays begins on a multiple of 16 bytes.
  bool is_aligned;
  /// For the `Finish`.
  Real number;
};

}  // namespace halocline::filter

#endif
