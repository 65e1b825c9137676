// What happens to one cell of an overlap-save tile on a GPU, which the host does for whole rows. The
// kernel is real, so one complex tile carries two real ones that are neighbours along x.
#ifndef HALOCLINE_KERNELS_FFT_TILE_HPP
#define HALOCLINE_KERNELS_FFT_TILE_HPP

#include "kernels/filters/cell.hpp"

namespace halocline::fft {

template <class Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real real;
  Real imaginary;
};

struct Extent {
  int x;
  int y;
  int z;
};

/// A tile's place along one axis of the arrays.
struct Span {
  Index length;
  Index stride;
  filter::Mode mode;
  /// The first value that the results depend on, which may lie beyond a face, and how many there are.
  Index first_given;
  int given;
  Index first_wanted;
  int wanted;

  /// `filter::beyond` for the mode's constant.
  [[nodiscard]] HC_INLINE Index source(int place) const {
    return filter::image(mode, first_given + place, length);
  }
};

template <class Real>
struct Tile {
  Pair<Real>* cells;
  const Pair<Real>* spectrum;
  Extent size;
  /// How far the second real tile is from the first.
  int apart;
  const Real* input;
  const Real* other;
  Real* output;
  Span along_x;
  Span along_y;
  Span along_z;
  Real outside;
  filter::Ending ending;
  /// Set if a value is not finite.
  int* is_spoilt;

  [[nodiscard]] HC_INLINE Index cell(int x, int y, int z) const {
    return (Index{z} * size.y + y) * size.x + x;
  }

  HC_INLINE void gather(int x, int y, int z) const {
    const bool has_row = y < along_y.given && z < along_z.given;
    const Index row = along_y.source(y);
    const Index plane = along_z.source(z);
    const auto value_at = [&](int place) -> Real {
      if (!has_row || place >= along_x.given) return 0;
      const Index column = along_x.source(place);
      if (column == filter::beyond || row == filter::beyond || plane == filter::beyond) return outside;
      return input[column * along_x.stride + row * along_y.stride + plane * along_z.stride];
    };
    const Pair<Real> both{value_at(x), value_at(x + apart)};
    if (both.real * 0 != 0 || both.imaginary * 0 != 0) *is_spoilt = 1;
    cells[cell(x, y, z)] = both;
  }

  HC_INLINE void multiply(int x, int y, int z) const {
    const Pair<Real> a = cells[cell(x, y, z)];
    const Pair<Real> b = spectrum[cell(x, y, z)];
    cells[cell(x, y, z)] = {a.real * b.real - a.imaginary * b.imaginary,
                            a.real * b.imaginary + a.imaginary * b.real};
  }

  HC_INLINE void scatter(int x, int y, int z) const {
    if (x >= apart || x >= along_x.wanted || y >= along_y.wanted || z >= along_z.wanted) return;
    const Pair<Real> both = cells[cell(x, y, z)];
    const Index row =
        (along_y.first_wanted + y) * along_y.stride + (along_z.first_wanted + z) * along_z.stride;
    const auto put = [&](int place, Real value) {
      const Index at = row + (along_x.first_wanted + place) * along_x.stride;
      output[at] = filter::ended(ending, value, filter::reads_other(ending.finish) ? other[at] : Real{});
    };
    put(x, both.real);
    if (x + apart < along_x.wanted) put(x + apart, both.imaginary);
  }
};

}  // namespace halocline::fft

#endif
