// The inner loops of an FFT on a CPU. As those of kernels/filters/row_loops.hpp, they are compiled once for
// each instruction set.
#pragma once

#include <utility>

#include "kernels/fft/lines.hpp"

namespace halocline::fft {

template <class Real, int Bytes>
struct LineLoops {
  /// Complex numbers, each with its two parts side by side.
  using Vector [[gnu::vector_size(Bytes), gnu::aligned(sizeof(Real)), gnu::may_alias]] = Real;
  static constexpr Index lanes = Bytes / sizeof(Pair<Real>);
  static constexpr auto parts = std::make_index_sequence<2 * lanes>{};

  /// The product by i if `Sign` is 1, and by -i if it is -1.
  template <int Sign, std::size_t... Part>
  static HC_INLINE Vector turned(Vector value, std::index_sequence<Part...> /*parts*/) {
    return Vector{value[Part ^ 1U]...} * Vector{static_cast<Real>(Part % 2 == 0 ? -Sign : Sign)...};
  }

  template <std::size_t... Part>
  static HC_INLINE Vector product(Vector a, Vector b, std::index_sequence<Part...> /*parts*/) {
    return a * Vector{b[Part - Part % 2]...} + turned<1>(a, parts) * Vector{b[Part | 1U]...};
  }

  /// The transform of a few points, with `Sign` in its exponent.
  template <int Sign, int Radix>
  static HC_INLINE void butterfly(Vector (&v)[Radix]) {
    if constexpr (Radix == 2) {
      const Vector sum = v[0] + v[1];
      v[1] = v[0] - v[1];
      v[0] = sum;
    } else if constexpr (Radix == 3) {
      constexpr auto sine = static_cast<Real>(0.8660254037844386467637);
      const Vector sum = v[1] + v[2];
      const Vector even = v[0] - sum * static_cast<Real>(0.5);
      const Vector odd = turned<Sign>(v[1] - v[2], parts) * sine;
      v[0] += sum;
      v[1] = even + odd;
      v[2] = even - odd;
    } else if constexpr (Radix == 4) {
      const Vector sums[2]{v[0] + v[2], v[1] + v[3]};
      const Vector even = v[0] - v[2];
      const Vector odd = turned<Sign>(v[1] - v[3], parts);
      v[0] = sums[0] + sums[1];
      v[1] = even + odd;
      v[2] = sums[0] - sums[1];
      v[3] = even - odd;
    } else {
      // Of one fifth of a turn, and of two.
      constexpr Real cosines[2]{static_cast<Real>(0.3090169943749474241023),
                                static_cast<Real>(-0.8090169943749474241023)};
      constexpr Real sines[2]{static_cast<Real>(0.9510565162951535721164),
                              static_cast<Real>(0.5877852522924731291687)};
      const Vector sums[2]{v[1] + v[4], v[2] + v[3]};
      const Vector gaps[2]{turned<Sign>(v[1] - v[4], parts), turned<Sign>(v[2] - v[3], parts)};
      const Vector even[2]{v[0] + sums[0] * cosines[0] + sums[1] * cosines[1],
                           v[0] + sums[0] * cosines[1] + sums[1] * cosines[0]};
      const Vector odd[2]{gaps[0] * sines[0] + gaps[1] * sines[1], gaps[0] * sines[1] - gaps[1] * sines[0]};
      v[0] += sums[0] + sums[1];
      v[1] = even[0] + odd[0];
      v[2] = even[1] + odd[1];
      v[3] = even[1] - odd[1];
      v[4] = even[0] - odd[0];
    }
  }

  /// The butterflies at one place of each block. Forwards the roots come after them, and backwards before.
  template <int Sign, int Radix, bool HasRoots>
  static HC_INLINE void butterflies(Vector* line, const Vector* end, int block,
                                    const Pair<Real> (&roots)[Radix]) {
    const Index apart = block / Radix;
    const auto rooted = [&](Vector value, int k) {
      return HasRoots && k > 0 ? value * roots[k].real + turned<-Sign>(value, parts) * roots[k].imaginary
                               : value;
    };
    for (; line < end; line += block) {
      Vector v[Radix];
#pragma GCC unroll 5
      for (int k = 0; k < Radix; ++k) v[k] = Sign > 0 ? rooted(line[k * apart], k) : line[k * apart];
      butterfly<Sign>(v);
#pragma GCC unroll 5
      for (int k = 0; k < Radix; ++k) line[k * apart] = Sign < 0 ? rooted(v[k], k) : v[k];
    }
  }

  /// Splits each block into `Radix` shorter ones, or joins those again.
  template <int Sign, int Radix>
  static void stage(const LinePlan<Real>& plan, Vector* line, int block) {
    Pair<Real> roots[Radix]{};
    butterflies<Sign, Radix, false>(line, line + plan.length, block, roots);
    const Index step = plan.length / block;
    for (int place = 1; place < block / Radix; ++place) {
#pragma GCC unroll 5
      for (int k = 1; k < Radix; ++k) roots[k] = plan.roots[step * place * k];
      butterflies<Sign, Radix, true>(line + place, line + plan.length, block, roots);
    }
  }

  template <int Sign>
  static void transform(const LinePlan<Real>& plan, Vector* line) {
    int block = Sign < 0 ? plan.length : 1;
    for (int k = 0; k < plan.stages; ++k) {
      const int radix = plan.radices[Sign < 0 ? k : plan.stages - 1 - k];
      if (Sign > 0) block *= radix;
      switch (radix) {
        case 2: stage<Sign, 2>(plan, line, block); break;
        case 3: stage<Sign, 3>(plan, line, block); break;
        case 4: stage<Sign, 4>(plan, line, block); break;
        default: stage<Sign, 5>(plan, line, block);
      }
      if (Sign < 0) block /= radix;
    }
  }

  /// Calls `copy(in the cells, in the room, how many)`. The room has the lines of one vector after those of
  /// another.
  template <class Copy>
  static HC_INLINE void for_each_part(const Lines<Real>& lines, const Pair<Real>* cells, const Copy& copy) {
    const Index length = lines.plan.length;
    const Index along = lines.along;
    const Index whole = lines.across == 1 ? lines.count / lanes * lanes : 0;
    // The processor foresees no steps as long as those from plane to plane.
    constexpr Index ahead = 8;
    for (Index k = 0; k < length && whole > 0; ++k) {
      const Pair<Real>* later = cells + (k + ahead < length ? k + ahead : k) * along;
      for (Index line = 0; line < whole; line += lanes) {
        __builtin_prefetch(later + line);
        copy(k * along + line, line * length + k * lanes, lanes);
      }
    }
    for (Index line = whole; line < lines.count; ++line) {
      const Index from = line * lines.across;
      const Index to = line / lanes * lanes * length + line % lanes;
#pragma GCC unroll 4
      for (Index k = 0; k < length; ++k) copy(from + k * along, to + k * lanes, 1);
    }
  }

  static void load(const Lines<Real>& lines, const Pair<Real>* cells, Vector* room) {
    const Index length = lines.plan.length;
    if (lines.count % lanes != 0) __builtin_memset(room + lines.count / lanes * length, 0, length * Bytes);
    for_each_part(lines, cells, [&](Index cell, Index place, Index count) {
      __builtin_memcpy(reinterpret_cast<Pair<Real>*>(room) + place, cells + cell, count * sizeof(Pair<Real>));
    });
  }

  static void run(const Lines<Real>& lines) {
    const Index length = lines.plan.length;
    const Index vectors = (lines.count + lanes - 1) / lanes * length;
    auto* room = static_cast<Vector*>(lines.room);
    load(lines, lines.cells, room);
    if (lines.work == LineWork::Filter) load(lines, lines.spectrum, room + vectors);
    for (Vector* line = room; line < room + vectors; line += length) {
      if (lines.work != LineWork::Inverse) transform<-1>(lines.plan, line);
      for (Index k = 0; k < length && lines.work == LineWork::Filter; ++k)
        line[k] = product(line[k], line[vectors + k], parts);
      if (lines.work != LineWork::Forward) transform<1>(lines.plan, line);
    }
    for_each_part(lines, lines.cells, [cells = lines.cells, room](Index cell, Index place, Index count) {
      __builtin_memcpy(cells + cell, reinterpret_cast<const Pair<Real>*>(room) + place,
                       count * sizeof(Pair<Real>));
    });
  }
};

}  // namespace halocline::fft
