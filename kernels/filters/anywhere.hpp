// Any operation of a filter at any one cell of a packed array, read straight from memory. The reference back
// end computes with this, and so does a GPU where no tiled kernel fits.
#ifndef HALOCLINE_KERNELS_FILTERS_ANYWHERE_HPP
#define HALOCLINE_KERNELS_FILTERS_ANYWHERE_HPP

#include "kernels/filters/cell.hpp"

namespace halocline::filter {

/// Neighbouring axes that no window reaches along count as one.
constexpr int most_axes = 32;

/// Past this many values, counting finds a rank sooner than exchanges do, and with far less code.
constexpr int most_exchanged = 128;

struct Axis {
  Index length;
  /// The window's first offset, and its length.
  int first;
  int size;
  Mode mode;
};

template <class Real>
struct Tap {
  /// In the array, from the cell whose result this adds to.
  Index distance;
  /// In the window, in C order.
  int place;
  Real weight;
};

/// Orders values as their numbers, with the NaNs at both ends.
template <class Real>
struct Keys;

template <>
struct Keys<double> {
  using Key = Bits;
  static HC_INLINE double value(Key bits) { return from_bits(bits); }
};

template <>
struct Keys<float> {
  using Key = unsigned;
#ifdef __CUDACC__
  static HC_INLINE float value(Key bits) { return __uint_as_float(bits); }
#else
  static HC_INLINE float value(Key bits) { return __builtin_bit_cast(float, bits); }
#endif
};

template <class Real>
struct Job {
  const Real* input;
  const Real* other;
  Real* output;
  Index cells;
  const Tap<Real>* taps;
  int tap_count;
  /// If not 0, the taps after the first come in pairs: the second is added, times this, before the weight.
  int pairing;
  int rank;
  Kind kind;
  Real outside;
  Ending ending;
  int axis_count;
  Axis axes[most_axes];

  HC_INLINE void compute(Index cell) const {
    Real value = input[cell];
    if (kind != Kind::Copy && is_clear_of_faces(cell)) {
      value = combine([&](int tap) { return input[cell + taps[tap].distance]; });
    } else if (kind != Kind::Copy) {
      value = near_a_face(cell);
    }
    output[cell] = ended(ending, value, reads_other(ending.finish) ? other[cell] : Real{});
  }

 private:
  [[nodiscard]] HC_INLINE bool is_clear_of_faces(Index cell) const {
    bool is_clear = true;
    for (int k = axis_count - 1; k >= 0; --k) {
      const Index rest = k == 0 ? 0 : cell / axes[k].length;
      const Index first = cell - rest * axes[k].length + axes[k].first;
      is_clear = is_clear && first >= 0 && first + axes[k].size <= axes[k].length;
      cell = rest;
    }
    return is_clear;
  }

  [[nodiscard]] HC_OUTLINE Real near_a_face(Index cell) const {
    Index first[most_axes];
    for (int k = axis_count - 1; k >= 0; cell /= axes[k--].length)
      first[k] = cell % axes[k].length + axes[k].first;
    return combine([&](int tap) {
      int place = taps[tap].place;
      Index position = 0;
      Index stride = 1;
      for (int k = axis_count - 1; k >= 0; stride *= axes[k--].length) {
        const int rest = place < axes[k].size ? 0 : place / axes[k].size;
        const Index index =
            image(axes[k].mode, first[k] + place - Index{rest} * axes[k].size, axes[k].length);
        if (index == beyond) return outside;
        position += index * stride;
        place = rest;
      }
      return input[position];
    });
  }

  template <class Read>
  [[nodiscard]] HC_INLINE Real combine(const Read& read) const {
    if (tap_count == 0) return 0;
    Real result = read(0);
    if (kind == Kind::Sum) {
      result *= taps[0].weight;
      for (int tap = 1; tap < tap_count; ++tap) result = math::fma(taps[tap].weight, read(tap), result);
    } else if (kind == Kind::PlainSum || kind == Kind::PlainLine) {
      result *= taps[0].weight;
      for (int tap = 1; tap < tap_count; tap += pairing == 0 ? 1 : 2)
        result += taps[tap].weight * (pairing == 0 ? read(tap) : read(tap) + Real(pairing) * read(tap + 1));
    } else {
      for (int tap = 1; tap < tap_count; ++tap)
        result = kind == Kind::Maximum ? math::max(result, read(tap)) : math::min(result, read(tap));
      if (kind == Kind::Rank && math::equal(result, result) != 0) result = math::max(result, ranked(read));
      result = unsigned_zero(result);
    }
    return result;
  }

  /// Finds, bit by bit, the largest number that has no more than `rank` values below it.
  template <class Read>
  [[nodiscard]] HC_INLINE Real ranked(const Read& read) const {
    using Key = typename Keys<Real>::Key;  // NOLINT(readability-redundant-typename): NVRTC takes C++17
    constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
    auto found = static_cast<Real>(-infinity());
    Key key = 0;
    for (Key bit = sign; bit != 0; bit >>= 1U) {
      const Real tried = Keys<Real>::value((key | bit) >= sign ? (key | bit) - sign : ~(key | bit));
      int below = 0;
      for (int tap = 0; tap < tap_count; ++tap) below += read(tap) >= tried ? 0 : 1;
      if (below > rank) continue;
      key |= bit;
      found = tried;
    }
    return found;
  }
};

}  // namespace halocline::filter

#endif
