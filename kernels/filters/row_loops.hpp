// The inner loops of filters on a CPU. They are compiled once for each instruction set, so everything here
// must be inlined or have the width of a vector in its name: the linker would keep any one of several copies.
#pragma once

#include "kernels/fft/line_loops.hpp"
#include "kernels/filters/host_rows.hpp"

namespace halocline::filter {

template <class Real, int Bytes>
struct RowLoops {
  using Key = Keys<Real>::Key;
  using Vector [[gnu::vector_size(Bytes), gnu::aligned(sizeof(Real)), gnu::may_alias]] = Real;
  using KeyVector [[gnu::vector_size(Bytes)]] = Key;
  static constexpr int lanes = Bytes / sizeof(Real);

  const RowWork<Real>& work;
  const Real* const* taps;
  int count = work.count;

  [[nodiscard]] HC_INLINE const Vector& read(int tap, Index at) const {
    return *reinterpret_cast<const Vector*>(taps[tap] + at);
  }

  template <Kind What>
  static HC_INLINE void take(Vector& result, Real weight, const Vector& value) {
    if constexpr (What == Kind::Sum) {
      Vector sum = result;
#pragma omp simd
      for (int lane = 0; lane < lanes; ++lane) sum[lane] = math::fma(weight, value[lane], sum[lane]);
      result = sum;
    } else if constexpr (What == Kind::PlainSum) {
      result += weight * value;
    } else {
      // NOLINTNEXTLINE(misc-redundant-expression): this finds a NaN
      const auto keeps = (What == Kind::Minimum ? result < value : result > value) | (result != result);
      result = keeps ? result : value;
    }
  }

  /// Several vectors at once, so that each waits less for its last result.
  template <Kind What, int Vectors>
  HC_INLINE void fold(Index at, Real* result) const {
    constexpr bool sums = What == Kind::Sum || What == Kind::PlainSum;
    const Real* weights = work.weights;
    const auto pairing = static_cast<Real>(work.pairing);
    Vector folded[Vectors];
#pragma GCC unroll 8
    for (int k = 0; k < Vectors; ++k)
      folded[k] = sums ? weights[0] * read(0, at + k * lanes) : read(0, at + k * lanes);
    if (What == Kind::PlainSum && pairing != 0) {
      for (int tap = 1; tap < count; tap += 2) {
#pragma GCC unroll 8
        for (int k = 0; k < Vectors; ++k)
          folded[k] += weights[tap] * (read(tap, at + k * lanes) + pairing * read(tap + 1, at + k * lanes));
      }
    } else {
      for (int tap = 1; tap < count; ++tap) {
#pragma GCC unroll 8
        for (int k = 0; k < Vectors; ++k) take<What>(folded[k], weights[tap], read(tap, at + k * lanes));
      }
    }
#pragma GCC unroll 8
    for (int k = 0; k < Vectors; ++k)
      reinterpret_cast<Vector*>(result)[k] = sums ? folded[k] : folded[k] + Real{};
  }

  template <int Vectors>
  HC_INLINE void select(Index at, Vector (&found)[Vectors]) const {
    alignas(Bytes) Vector values[most_exchanged][Vectors];
    for (int tap = 0; tap < count; ++tap) __builtin_memcpy(values[tap], taps[tap] + at, sizeof values[tap]);
    for (int step = 0; step < work.exchanges; ++step) {
      Vector* const first = values[work.network[step].first];
      Vector* const second = values[work.network[step].second];
#pragma GCC unroll 8
      for (int k = 0; k < Vectors; ++k) {
        const Vector a = first[k];
        const Vector b = second[k];
        first[k] = a < b ? a : b;
        second[k] = a > b ? a : b;
      }
    }
    __builtin_memcpy(found, values[work.rank], sizeof found);
  }

  /// As `Job::ranked`.
  template <int Vectors>
  HC_INLINE void count_below(Index at, Vector (&found)[Vectors]) const {
    constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
    KeyVector keys[Vectors] = {};
    for (Vector& one : found) one = Vector{} - static_cast<Real>(infinity());
    for (Key bit = sign; bit != 0; bit >>= 1U) {
      Vector tried[Vectors];
      KeyVector below[Vectors] = {};
#pragma GCC unroll 8
      for (int k = 0; k < Vectors; ++k) {
        const KeyVector key = keys[k] | bit;
        tried[k] = reinterpret_cast<Vector>(key >= sign ? key - sign : ~key);
        below[k] += static_cast<Key>(count);
      }
      for (int tap = 0; tap < count; ++tap) {
#pragma GCC unroll 8
        for (int k = 0; k < Vectors; ++k)
          below[k] += reinterpret_cast<KeyVector>(read(tap, at + k * lanes) >= tried[k]);
      }
#pragma GCC unroll 8
      for (int k = 0; k < Vectors; ++k) {
        const auto holds = below[k] <= static_cast<Key>(work.rank);
        keys[k] = holds ? keys[k] | bit : keys[k];
        found[k] = holds ? tried[k] : found[k];
      }
    }
  }

  template <Kind What, int Vectors>
  HC_INLINE void block(Index at, Real* result) const {
    if constexpr (What == Kind::Rank) {
      Vector found[Vectors];
      work.exchanges == 0 ? count_below(at, found) : select(at, found);
      // The minimum is a NaN if any value is one, and otherwise it is not above the result.
      fold<Kind::Minimum, Vectors>(at, result);
      for (int k = 0; k < Vectors; ++k)
        take<Kind::Maximum>(reinterpret_cast<Vector*>(result)[k], 0, found[k] + Real{});
    } else {
      fold<What, Vectors>(at, result);
    }
  }

  template <Kind What, int Vectors>
  HC_INLINE void row(Index shift, Index length, Real* result) const {
    Index x = 0;
    for (; x + Index{Vectors - 1} * lanes < length; x += Index{Vectors} * lanes)
      block<What, Vectors>(shift + x, result + x);
    for (; x + lanes < length; x += Index{2} * lanes) block<What, 2>(shift + x, result + x);
    if (x < length) block<What, 1>(shift + x, result + x);
  }

  HC_INLINE void run(Index shift, Index length, Real* result) const {
    switch (work.kind) {
      case Kind::Minimum: return row<Kind::Minimum, 4>(shift, length, result);
      case Kind::Maximum: return row<Kind::Maximum, 4>(shift, length, result);
      case Kind::Rank: return row<Kind::Rank, 4>(shift, length, result);
      case Kind::Sum: return row<Kind::Sum, 8>(shift, length, result);
      default: return row<Kind::PlainSum, 4>(shift, length, result);
    }
  }
};

template <class Real, Finish First = Finish::Square>
HC_INLINE void finish_row(Finish finish, Real number, const Real* values, const Real* other, Index length,
                          Real* result) {
  if (finish == First) {
#pragma omp simd
    for (Index x = 0; x < length; ++x)
      result[x] = finished(First, values[x], reads_other(First) ? other[x] : Real{}, number);
  } else if constexpr (First != Finish::Normalise) {
    finish_row<Real, static_cast<Finish>(static_cast<int>(First) + 1)>(finish, number, values, other, length,
                                                                       result);
  }
}

template <class Real, int Bytes>
void combine_row(const RowWork<Real>& work, const Real* const* taps, Index shift, Index length,
                 Real* result) {
  if (work.count > 0) return RowLoops<Real, Bytes>{work, taps}.run(shift, length, result);
  __builtin_memset(result, 0, length * sizeof(Real));
}

template <class Real, int Bytes, int Vectors>
HC_INLINE void add_block_together(const SharedTap<Real>* shared, Index count, const Real* const* taps,
                                  Index at, Real* results, Index pitch) {
  using Loops = RowLoops<Real, Bytes>;
  using Vector = Loops::Vector;
  Vector sums[rows_together * Vectors];
#pragma GCC unroll 16
  for (Vector& sum : sums) sum = -Vector{};
  for (Index tap = 0; tap < count; ++tap) {
    Vector values[Vectors];
#pragma GCC unroll 4
    for (int k = 0; k < Vectors; ++k) values[k] = reinterpret_cast<const Vector*>(taps[tap] + at)[k];
#pragma GCC unroll 4
    for (unsigned row = 0; row < rows_together; ++row) {
      if ((shared[tap].rows >> row & 1U) == 0) continue;
#pragma GCC unroll 4
      for (int k = 0; k < Vectors; ++k)
        Loops::template take<Kind::Sum>(sums[row * Vectors + k], shared[tap].weights[row], values[k]);
    }
  }
#pragma GCC unroll 16
  for (int k = 0; k < rows_together * Vectors; ++k)
    reinterpret_cast<Vector*>(results + k / Vectors * pitch)[k % Vectors] = sums[k];
}

template <class Real, int Bytes>
void add_rows_together(const SharedTap<Real>* shared, Index count, const Real* const* taps, Index shift,
                       Index length, Real* results, Index pitch) {
  // As many as there are registers for.
  constexpr int vectors = Bytes == 64 ? 4 : 3;
  constexpr Index lanes = Bytes / sizeof(Real);
  Index x = 0;
  for (; x + (vectors - 1) * lanes < length; x += vectors * lanes)
    add_block_together<Real, Bytes, vectors>(shared, count, taps, shift + x, results + x, pitch);
  for (; x < length; x += lanes)
    add_block_together<Real, Bytes, 1>(shared, count, taps, shift + x, results + x, pitch);
}

template <class Real, int Bytes>
void end_row(Ending ending, const Real* values, const Real* other, Index length, Real* result) {
  if (ending.finish == Finish::Keep && result != values)
    __builtin_memcpy(result, values, length * sizeof(Real));
  finish_row(ending.finish, static_cast<Real>(ending.number), values, other, length, result);
  if (ending.bits == 0) return;
#pragma omp simd
  for (Index x = 0; x < length; ++x)
    result[x] = static_cast<Real>(wrapped(result[x], ending.bits, ending.is_signed));
}

template <int Bytes>
constexpr RowKernelSet row_kernels_of{{combine_row<float, Bytes>, add_rows_together<float, Bytes>,
                                       end_row<float, Bytes>, fft::LineLoops<float, Bytes>::run},
                                      {combine_row<double, Bytes>, add_rows_together<double, Bytes>,
                                       end_row<double, Bytes>, fft::LineLoops<double, Bytes>::run}};

}  // namespace halocline::filter
