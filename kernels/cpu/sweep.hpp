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

}  // namespace halocline

#endif
