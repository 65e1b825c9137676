#include "kernels/fft/tiling.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace halocline {
namespace {

/// The next length that has small factors only.
Index fast_length(Index least) {
  const auto power = static_cast<Index>(std::bit_ceil(static_cast<Bits>(least)));
  for (const Index eighths : {5, 6}) {
    if (power >= 8 && power / 8 * eighths >= least) return power / 8 * eighths;
  }
  return power;
}

bool has_small_factors(Index length) {
  for (const Index prime : {2, 3, 5}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

/// What the length of a tile along one axis is chosen from.
struct FftAxis {
  Index cells;
  Index overlap;
  /// Along x, a complex tile carries two real ones.
  Index real_tiles;

  [[nodiscard]] Index unit(Index length) const { return real_tiles * (length - overlap); }
};

template <class ChooseLength>
FftTiling tiling_by(Offset kernel, Offset grid, int dims, const ChooseLength& length_for) {
  FftTiling tiling{{1, 1, 1}, {1, 1, 1}};
  for (int axis = 0; axis < dims; ++axis) {
    const FftAxis along{grid[axis], kernel[axis] - 1, axis == 0 ? 2 : 1};
    tiling.size[axis] = length_for(along);
    tiling.unit[axis] = along.unit(tiling.size[axis]);
  }
  return tiling;
}

}  // namespace

FftTiling plan_fft(Offset kernel, Offset grid, int dims, bool on_gpu) {
  // A tile should stay in the cache, but on a GPU also outweigh starting its kernels. Stored results depend
  // on these.
  constexpr std::array<Index, max_axes> for_host{8192, 256, 64};
  constexpr std::array<Index, max_axes> for_gpu{1 << 20, 1024, 128};
  return tiling_by(kernel, grid, dims, [&](const FftAxis& axis) {
    const Index efficient =
        std::max((on_gpu ? for_gpu : for_host)[dims - 1], (dims == 3 ? 2 : 4) * axis.overlap);
    return fast_length(std::min(efficient, ceil_div(axis.cells, axis.real_tiles) + axis.overlap));
  });
}

FftTiling plan_wide_fft(Offset kernel, Offset grid, int dims, bool on_gpu) {
  constexpr std::array<Index, max_axes> for_host{8192, 512, 160};
  constexpr std::array<Index, max_axes> for_gpu{1 << 22, 4608, 320};
  return tiling_by(kernel, grid, dims, [&](const FftAxis& axis) {
    const Index longest =
        std::max((on_gpu ? for_gpu : for_host)[dims - 1], fast_length(5 * axis.overlap / 2));
    const auto covered = [&](Index length) { return length * ceil_div(axis.cells, axis.unit(length)); };
    Index best = longest;
    // Short tiles must gain much, since each has to be started.
    for (Index length = longest; length > axis.overlap; --length) {
      const bool is_fast = (length <= 16 || length % 16 == 0) && has_small_factors(length);
      if (is_fast && static_cast<double>(covered(length)) < 0.95 * static_cast<double>(covered(best)))
        best = length;
    }
    return best;
  });
}

}  // namespace halocline
