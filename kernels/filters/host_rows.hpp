#pragma once

#include <utility>

#include "kernels/fft/lines.hpp"
#include "kernels/filters/anywhere.hpp"

namespace halocline::filter {

/// An operation on rows of cells, each of whose taps is a row too.
template <class Real>
struct RowWork {
  Kind kind = Kind::Sum;
  int count = 0;
  const Real* weights = nullptr;
  /// As in `Job`.
  int pairing = 0;
  int rank = 0;
  /// Without a `selection_network`, a rank is found by counting.
  int exchanges = 0;
  const std::pair<int, int>* network = nullptr;
};

/// A sum is bound by its reads, so the sums of this many neighbouring rows share them.
inline constexpr int rows_together = 4;

template <class Real>
struct SharedTap {
  Real weights[rows_together];
  /// A bit for each row that has this tap.
  unsigned rows;
};

/// A row is read and written in whole vectors, up to this many bytes past its end.
inline constexpr Index row_slack = 64;

template <class Real>
struct RowKernels {
  /// Combines the rows that begin at `taps[k] + shift`.
  void (*combine)(const RowWork<Real>& work, const Real* const* taps, Index shift, Index length,
                  Real* result);
  /// The same for the sums of `rows_together` rows, whose results are `pitch` apart.
  void (*add_together)(const SharedTap<Real>* shared, Index count, const Real* const* taps, Index shift,
                       Index length, Real* results, Index pitch);
  /// Applies the ending, and writes just `length` cells. The three rows may be the same.
  void (*end)(Ending ending, const Real* values, const Real* other, Index length, Real* result);
  void (*transform)(const fft::Lines<Real>& lines);
};

struct RowKernelSet {
  RowKernels<float> f32;
  RowKernels<double> f64;

  [[nodiscard]] const RowKernels<float>& of(float /*type*/) const { return f32; }
  [[nodiscard]] const RowKernels<double>& of(double /*type*/) const { return f64; }
};

/// For the widest vectors that this processor has.
const RowKernelSet& widest_row_kernels();
// Only on x86-64.
const RowKernelSet& avx2_row_kernels();
const RowKernelSet& avx512_row_kernels();

}  // namespace halocline::filter
