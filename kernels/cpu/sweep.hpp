// The skeleton of generated CPU code: one expression over a rectangle of cells, in SIMD along x.
#ifndef HALOCLINE_KERNELS_CPU_SWEEP_HPP
#define HALOCLINE_KERNELS_CPU_SWEEP_HPP

#include "kernels/cpu/lanes.hpp"

#define HC_EXPORT extern "C" [[gnu::visibility("default")]]
#define HC_FLAT __attribute__((always_inline))

namespace halocline {

/// A plane's cell at the rectangle's first corner, and the cells from one row to the next.
struct Rows {
  void* first;
  Index pitch;
};

constexpr int cache_line = 64;

/// Rows that a later sweep will read, to be fetched from memory behind this one's arithmetic. They are cut
/// into `parts` each, and each row of this sweep takes the next part.
struct Prefetch {
  const char* first;
  Index pitch_bytes;
  int parts;
  int part_bytes;
  int first_part;

  [[nodiscard]] HC_INLINE const char* part_for(int row) const {
    return first + (first_part + row) / parts * pitch_bytes + Index{(first_part + row) % parts} * part_bytes;
  }
};

/// A stage takes one for each of its inputs, up to this.
constexpr int most_prefetches = 12;

struct Sweep {
  const Rows* planes;
  const Rows* results;
  Site<double> corner;
  int width;
  int height;
  /// For a boundary rule.
  double distance;
  /// A bit for each result that goes past the cache, since nothing will read it soon.
  unsigned streamed;
  const Prefetch* ahead;
  const Parameter* parameters;
};

using SweepFunction = void (*)(const Sweep*);

struct RowRead {
  int plane;
  int dy;
};

/// One row's share of the prefetches. They move together, so that only the first has to be counted on.
template <int Count>
class Fetching {
 public:
  HC_INLINE Fetching(const Sweep& sweep, int row, int cells) {
    int bytes = 0;
#pragma GCC unroll 16
    for (int k = 0; k < Count; ++k) {
      const char* part = sweep.ahead[k].part_for(row);
      if (k == 0) first_ = part;
      from_first_[k] = static_cast<Index>(reinterpret_cast<Bits>(part) - reinterpret_cast<Bits>(first_));
      bytes = sweep.ahead[k].part_bytes > bytes ? sweep.ahead[k].part_bytes : bytes;
    }
    stride_ = bytes * cells / (sweep.width + 1) + 1;
  }

  /// Once for each vector of the row. Each of several loops over the row takes a part of the prefetches.
  template <int Loop, int Loops>
  HC_INLINE void advance() {
#pragma GCC unroll 16
    for (int k = Loop; k < Count; k += Loops) __builtin_prefetch(first_ + from_first_[k], 0, 2);
    first_ += stride_;
  }

 private:
  const char* first_ = nullptr;
  Index from_first_[Count + 1];
  Index stride_;
};

/// One row of a sweep, as generated code sees it. `Out` is the type of the results.
template <class Real, class Out, int Reads, int Results, int Prefetches>
class SweepRow {
 public:
  static constexpr int cells = lanes::count<Real>;
  static constexpr int halves = sizeof(Out) / sizeof(Real);
  struct Vectors {
    decltype(lanes::splat(Out{})) of[Results * halves];
  };

  /// A part of the row, which one loop or several go through. Their `body(i, j)` computes its vector `j`,
  /// which begins at cell `i`. Up to a vector is read past its end.
  struct Stretch {
    const SweepRow& row;
    Fetching<Prefetches> fetching;
    unsigned streamed;
    Index first = 0;
    Index end = 0;

    template <int Loop, int Loops, class Body>
    HC_INLINE void prepare(const Body& body) const {
      Fetching<Prefetches> own = fetching;
      for (Index i = first, j = 0; i < end; i += cells, ++j) {
        body(i, j);
        own.template advance<Loop, Loops>();
      }
    }

    /// The last loop, whose body gives `Vectors`. No cell is stored twice, so a result may replace an input.
    template <int Loops, class Body>
    HC_INLINE void store(const Body& body) {
      const Index last_whole = end - cells;
      for (Index i = first, j = 0; i < end; i += cells, ++j) {
        const Vectors vectors = body(i, j);
        if (__builtin_expect(i > last_whole, 0)) {
          row.store_first(vectors, i, static_cast<int>(end - i));
          return;
        }
        fetching.template advance<Loops - 1, Loops>();
        row.store(vectors, i, streamed);
      }
    }
  };

  HC_INLINE SweepRow(const Sweep& sweep, const RowRead* reads) : sweep_(sweep) {
    for (int k = 0; k < Reads; ++k) {
      const Rows& plane = sweep.planes[reads[k].plane];
      rows_[k] = static_cast<const Real*>(plane.first) + reads[k].dy * plane.pitch;
      pitches_[k] = plane.pitch;
    }
#pragma GCC unroll 256
    for (int k = 0; k < Results; ++k) results_[k] = static_cast<Out*>(sweep.results[k].first);
  }

  /// False if this was the last.
  HC_INLINE bool go_to_next() {
    if (++row_ >= sweep_.height) return false;
    for (int k = 0; k < Reads; ++k) rows_[k] += pitches_[k];
#pragma GCC unroll 256
    for (int k = 0; k < Results; ++k) results_[k] += sweep_.results[k].pitch;
    return true;
  }

  [[nodiscard]] HC_INLINE Site<double> site() const {
    Site<double> first = sweep_.corner;
    first.y += row_;
    return first;
  }
  [[nodiscard]] HC_INLINE const Real* start_of(int read) const {
    const Real* first = rows_[read];
    asm("" : "+r"(first));  // or the compiler saves registers by loading it again for every cell
    return first;
  }

  /// Calls `body` with stretches of up to `most` vectors. The first may be short, so that later stores are
  /// aligned.
  template <class Body>
  HC_INLINE void in_stretches(Index most, const Body& body) const {
    const Index width = sweep_.width;
    const auto head = static_cast<Index>(-(reinterpret_cast<Bits>(results_[0]) / sizeof(Out)) % cells);
    Stretch stretch{*this, {sweep_, row_, cells}, aligned_at(head) & sweep_.streamed};
    for (; stretch.first < width; stretch.first = stretch.end) {
      const Index wanted = stretch.first < head ? head : stretch.first + most * cells;
      stretch.end = wanted < width ? wanted : width;
      body(stretch);
    }
  }

 private:
  /// A bit for each result that begins a vector at cell `i`.
  [[nodiscard]] HC_INLINE unsigned aligned_at(Index i) const {
    unsigned bits = 0;
#pragma GCC unroll 32
    for (int k = 0; k < (Results < 32 ? Results : 32); ++k)
      bits |= reinterpret_cast<Bits>(results_[k] + i) % lanes::vector_bytes == 0 ? 1U << k : 0;
    return bits;
  }

  [[nodiscard]] HC_INLINE Out* place(int vector, Index i) const {
    return results_[vector / halves] + i + vector % halves * lanes::count<Out>;
  }

  HC_INLINE void store(const Vectors& vectors, Index i, unsigned streamed) const {
#pragma GCC unroll 256
    for (int k = 0; k < Results * halves; ++k)
      lanes::store(place(k, i), vectors.of[k], halves == 1 && k < 32 && (streamed >> k & 1U) != 0);
  }

  HC_INLINE void store_first(const Vectors& vectors, Index i, int count) const {
#pragma GCC unroll 256
    for (int k = 0; k < Results * halves; ++k) {
      lanes::store_first(place(k, i), vectors.of[k],
                         count * static_cast<int>(sizeof(Out)) - k % halves * lanes::vector_bytes);
    }
  }

  const Sweep& sweep_;
  int row_ = 0;
  const Real* rows_[Reads + 1];
  Index pitches_[Reads + 1];
  Out* results_[Results];
};

/// `body(row)` works out what is the same along a row, and calls `in_stretches`.
template <class Row, class Body>
HC_INLINE void each_row(const Sweep& given, const RowRead* reads, const Body& body) {
  // No store can touch a copy, so the compiler keeps it in registers.
  const Sweep sweep = given;
  Row row(sweep, reads);
  for (bool has_row = sweep.height > 0; has_row; has_row = row.go_to_next()) body(row);
}

/// One read of a weighted sum that runs from a table. Its weight is the parameter of the same number.
struct SumTap {
  int plane;
  int dx;
  int dy;
};

/// Adds `Group` taps to a row of sums, or starts it. That few weights and pointers stay in registers.
template <int Group, bool Starts, class Real>
HC_INLINE void add_taps(const Sweep& sweep, const SumTap* taps, int first, int y, Real* sums) {
  using Vector = decltype(lanes::splat(Real{}));
  const Real* values[Group];
  Vector weights[Group];
#pragma GCC unroll 16
  for (int k = 0; k < Group; ++k) {
    const SumTap& tap = taps[first + k];
    const Rows& plane = sweep.planes[tap.plane];
    values[k] = static_cast<const Real*>(plane.first) + (y + tap.dy) * plane.pitch + tap.dx;
    weights[k] = lanes::splat(sweep.parameters[first + k].as<Real>());
  }
  const auto sums_from = [&](Index i) HC_FLAT {
    Vector sum = Starts ? -Vector{} : lanes::load(sums + i);
#pragma GCC unroll 16
    for (int k = 0; k < Group; ++k) sum = lanes::fma(weights[k], lanes::load(values[k] + i), sum);
    return sum;
  };
  const Index width = sweep.width;
  Index i = 0;
  for (; i + lanes::count<Real> <= width; i += lanes::count<Real>)
    lanes::store(sums + i, sums_from(i), false);
  if (i < width) lanes::store_first(sums + i, sums_from(i), static_cast<int>((width - i) * sizeof(Real)));
}

template <class Real, int Count>
void run_weighted_sum(const Sweep& sweep, const SumTap (&taps)[Count]) {
  constexpr int group = 8;
  constexpr int odd = (Count - 1) % group + 1;
  for (int y = 0; y < sweep.height; ++y) {
    Real* sums = static_cast<Real*>(sweep.results[0].first) + y * sweep.results[0].pitch;
    add_taps<odd, true>(sweep, taps, 0, y, sums);
    for (int first = odd; first < Count; first += group) add_taps<group, false>(sweep, taps, first, y, sums);
  }
}

}  // namespace halocline

#endif
