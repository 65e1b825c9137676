// The skeleton of generated CPU code: one expression over a rectangle of cells, in SIMD along x.
#ifndef HALOCLINE_KERNELS_CPU_SWEEP_HPP
#define HALOCLINE_KERNELS_CPU_SWEEP_HPP

#include "kernels/site.hpp"

namespace halocline {

/// A plane's cell at the rectangle's first corner, and the cells from one row to the next.
struct Rows {
  void* first;
  Index pitch;
};

struct Sweep {
  const Rows* planes;
  const Rows* results;
  Site<double> corner;
  int width;
  int height;
  /// For a boundary rule.
  double distance;
};

using SweepFunction = void (*)(const Sweep*);

/// One row of a sweep, as a generated `Body::cell` sees it.
template <class In, class Out, int Planes, int Results>
class SweepRow {
 public:
  HC_INLINE SweepRow(const Sweep& sweep, int row) : start_(sweep.corner), distance_(sweep.distance) {
    start_.y += row;
#pragma GCC unroll 256
    for (int k = 0; k < Planes; ++k) {
      pitches_[k] = sweep.planes[k].pitch;
      planes_[k] = static_cast<const In*>(sweep.planes[k].first) + row * pitches_[k];
    }
#pragma GCC unroll 256
    for (int k = 0; k < Results; ++k) {
      results_[k] = static_cast<Out*>(sweep.results[k].first) + row * sweep.results[k].pitch;
    }
  }

  [[nodiscard]] HC_INLINE Site<double> site(int i) const {
    return {start_.x + i, start_.y, start_.z, start_.step, start_.scalars};
  }
  [[nodiscard]] HC_INLINE double distance() const { return distance_; }
  [[nodiscard]] HC_INLINE In read(int plane, Index i, int dx, int dy) const {
    return planes_[plane][dy * pitches_[plane] + dx + i];
  }
  [[nodiscard]] HC_INLINE Out& result(int k, int i) const { return results_[k][i]; }

 private:
  const In* planes_[Planes + 1];
  Index pitches_[Planes + 1];
  Out* results_[Results];
  Site<double> start_;
  double distance_;
};

template <class Body>
HC_INLINE void run_sweep(const Sweep& sweep) {
  const int width = sweep.width;
  for (int y = 0; y < sweep.height; ++y) {
    const typename Body::Row row(sweep, y);
    // No cell reads what another writes.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (int i = 0; i < width; ++i) Body::cell(row, i);
  }
}

template <class Real>
struct SumTap {
  int plane;
  int dx;
  int dy;
  Real weight;
};

/// `Width` cells from `first` on, whose sums stay in registers while all taps go by.
template <int Width, class Real, int Count>
HC_INLINE void sum_cells(const Sweep& sweep, const SumTap<Real> (&taps)[Count], int y, int first) {
  Real sums[Width];
  for (Real& sum : sums) sum = -0.0;
  for (const SumTap<Real>& tap : taps) {
    const Rows& plane = sweep.planes[tap.plane];
    const Real* values = static_cast<const Real*>(plane.first) + (y + tap.dy) * plane.pitch + tap.dx + first;
    for (int i = 0; i < Width; ++i) sums[i] = math::fma(tap.weight, values[i], sums[i]);
  }
  Real* results = static_cast<Real*>(sweep.results[0].first) + y * sweep.results[0].pitch + first;
  for (int i = 0; i < Width; ++i) results[i] = sums[i];
}

/// The last group of a row overlaps the one before it, and only stores the same values again.
template <class Real, int Count, int Width = 256 / sizeof(Real)>
void run_weighted_sum(const Sweep& sweep, const SumTap<Real> (&taps)[Count]) {
  if constexpr (Width > 1) {
    if (sweep.width < Width) {
      run_weighted_sum<Real, Count, (Width + 7) / 8>(sweep, taps);
      return;
    }
  }
  for (int y = 0; y < sweep.height; ++y) {
    for (int first = 0; first < sweep.width; first += Width)
      sum_cells<Width>(sweep, taps, y, first + Width <= sweep.width ? first : sweep.width - Width);
  }
}

}  // namespace halocline

#endif
