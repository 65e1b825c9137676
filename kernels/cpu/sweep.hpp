// The skeleton of generated CPU code: one expression over a rectangle of cells, in SIMD along x.
#ifndef HALOCLINE_KERNELS_CPU_SWEEP_HPP
#define HALOCLINE_KERNELS_CPU_SWEEP_HPP

#include "kernels/site.hpp"

// Goes before a loop in which no cell reads what another writes.
#ifdef __clang__
#define HC_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define HC_INDEPENDENT _Pragma("GCC ivdep")
#endif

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
    HC_INDEPENDENT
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

/// Adds `Group` taps to a row of sums. That few weights and pointers stay in registers.
template <int Group, class Real>
HC_INLINE void add_taps(const Sweep& sweep, const SumTap<Real>* taps, int y, Real* sums) {
  const Real* values[Group];
  Real weights[Group];
  for (int k = 0; k < Group; ++k) {
    const Rows& plane = sweep.planes[taps[k].plane];
    values[k] = static_cast<const Real*>(plane.first) + (y + taps[k].dy) * plane.pitch + taps[k].dx;
    weights[k] = taps[k].weight;
  }
  const int width = sweep.width;
  HC_INDEPENDENT
  for (int i = 0; i < width; ++i) {
    Real sum = sums[i];
    for (int k = 0; k < Group; ++k) sum = math::fma(weights[k], values[k][i], sum);
    sums[i] = sum;
  }
}

template <class Real, int Count>
void run_weighted_sum(const Sweep& sweep, const SumTap<Real> (&taps)[Count]) {
  constexpr int group = 8;
  for (int y = 0; y < sweep.height; ++y) {
    Real* sums = static_cast<Real*>(sweep.results[0].first) + y * sweep.results[0].pitch;
    for (int i = 0; i < sweep.width; ++i) sums[i] = -0.0;
    for (int first = 0; first + group <= Count; first += group) add_taps<group>(sweep, taps + first, y, sums);
    if constexpr (Count % group != 0) add_taps<Count % group>(sweep, taps + Count / group * group, y, sums);
  }
}

}  // namespace halocline

#endif
