#include "kernels/fft/overlap_save.hpp"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "kernels/cell_code.hpp"
#include "kernels/fft/tile.hpp"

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

fft::Extent extent(Offset size) {
  return {static_cast<int>(size[0]), static_cast<int>(size[1]), static_cast<int>(size[2])};
}

}  // namespace

FftTiling plan_fft(Offset kernel, Offset grid, int dims, bool on_gpu) {
  // A tile should stay in the cache, but on a GPU also outweigh starting its kernels. Stored results depend
  // on these.
  constexpr std::array<Index, max_axes> for_host{8192, 256, 64};
  constexpr std::array<Index, max_axes> for_gpu{1 << 20, 1024, 128};
  FftTiling tiling{{1, 1, 1}, {1, 1, 1}};
  for (int axis = 0; axis < dims; ++axis) {
    const Index overlap = kernel[axis] - 1;
    const Index real_tiles = axis == 0 ? 2 : 1;
    const Index efficient = std::max((on_gpu ? for_gpu : for_host)[dims - 1], (dims == 3 ? 2 : 4) * overlap);
    tiling.size[axis] = fast_length(std::min(efficient, ceil_div(grid[axis], real_tiles) + overlap));
    tiling.unit[axis] = real_tiles * (tiling.size[axis] - overlap);
  }
  return tiling;
}

FftTiling plan_wide_fft(Offset kernel, Offset grid, int dims, bool on_gpu) {
  constexpr std::array<Index, max_axes> for_host{8192, 512, 160};
  constexpr std::array<Index, max_axes> for_gpu{1 << 22, 4608, 320};
  FftTiling tiling{{1, 1, 1}, {1, 1, 1}};
  for (int axis = 0; axis < dims; ++axis) {
    const Index overlap = kernel[axis] - 1;
    const Index real_tiles = axis == 0 ? 2 : 1;
    const Index longest = std::max((on_gpu ? for_gpu : for_host)[dims - 1], fast_length(5 * overlap / 2));
    const auto covered = [&](Index length) {
      return length * ceil_div(grid[axis], real_tiles * (length - overlap));
    };
    Index best = longest;
    // Short tiles must gain much, since each has to be started.
    for (Index length = longest; length > overlap; --length) {
      const bool is_fast = (length <= 16 || length % 16 == 0) && has_small_factors(length);
      if (is_fast && static_cast<double>(covered(length)) < 0.95 * static_cast<double>(covered(best)))
        best = length;
    }
    tiling.size[axis] = best;
    tiling.unit[axis] = real_tiles * (best - overlap);
  }
  return tiling;
}

std::string cuda_fft_code(Precision precision) {
  std::string body;
  for (const char* step : {"gather", "multiply", "scatter"}) {
    body += fmt::format(R"(extern "C" __global__ void {0}(const __grid_constant__ fft::Tile<{1}> tile) {{
  const unsigned cell = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned row = cell / tile.size.x;
  if (row / tile.size.y < tile.size.z) tile.{0}(cell % tile.size.x, row % tile.size.y, row / tile.size.y);
}}
)",
                        step, type_name(precision));
  }
  return kernel_file({"kernels/fft/tile.hpp"}, body);
}

OverlapSave::OverlapSave(const filter::Window& window, std::vector<int> axes, FftTiling tiling,
                         Precision precision, Device& device, std::shared_ptr<FftEngine> engine)
    : axes_(std::move(axes)),
      tiling_(tiling),
      precision_(precision),
      device_(device),
      engine_(std::move(engine)) {
  const Layout tile{{{}, tiling.size}, 2 * bytes_of(precision)};
  Shape size;
  for (const int axis : axes_) size.push_back(window.size[axis]);
  spectrum_ = device.allocate(tile.bytes());
  device.clear(spectrum_.get(), tile.bytes(), Stream::Compute);
  with_type(precision, [&]<class T>(T) {
    // Reversed and wrapped round, the weights make a circular convolution whose first results are the valid
    // ones. Only the planes that have any are made here.
    const Offset taps = size_of(size);
    std::vector<fft::Pair<T>> plane(tile.plane_pitch());
    auto weight = window.weights->begin();
    const auto wrapped = [&](Offset tap, int axis) {
      return (tiling.size[axis] - tap[axis]) % tiling.size[axis];
    };
    for (Index z = 0; z < taps[2]; ++z) {
      for_each_cell({{}, {taps[0], taps[1], 1}}, [&](Offset tap) {
        plane[tile.position({wrapped(tap, 0), wrapped(tap, 1), 0})].real =
            static_cast<T>(*weight++ / volume(tiling.size));
      });
      device.copy(ArrayView{spectrum_.get(), tile}.at({0, 0, wrapped({0, 0, z}, 2)}), plane.data(),
                  tile.plane_pitch() * tile.cell_bytes, Stream::Compute);
      device.finish(Stream::Compute);
    }
  });
  cells_ = device.allocate(tile.bytes());
  is_spoilt_ = device.allocate(sizeof(int));
  engine_->transform(spectrum_.get());
}

bool OverlapSave::run(const filter::Operation& operation, const Shape& shape, const Slab& wanted,
                      const filter::Operands& operands) {
  const Shape strides = pitches_of(shape);
  const int dims = static_cast<int>(axes_.size());
  Shape counts = wanted.count;
  for (int place = 0; place < dims; ++place) {
    Index& count = counts[axes_[dims - 1 - place]];
    count = ceil_div(count, tiling_.unit[place]);
  }
  device_.clear(is_spoilt_.get(), sizeof(int), Stream::Compute);
  for_each_index(Slab::whole(counts), [&](Shape index) {
    std::array<fft::Span, max_axes> spans{};
    spans.fill({1, 0, filter::Mode::Nearest, 0, 1, 0, 1});
    for (int place = 0; place < dims; ++place) {
      const int axis = axes_[dims - 1 - place];
      const Index done = std::exchange(index[axis], -wanted.first[axis]) * tiling_.unit[place];
      const Index first = wanted.first[axis] + done;
      const Index count = std::min(tiling_.unit[place], wanted.count[axis] - done);
      spans[place] = {shape[axis],
                      strides[axis],
                      operation.modes[axis],
                      first + operation.window.first[axis],
                      static_cast<int>(count + operation.window.size[axis] - 1),
                      first,
                      static_cast<int>(count)};
    }
    const Index volume = dot(index, strides) + dot(wanted.first, strides);
    with_type(precision_, [&]<class T>(T) {
      const auto* other = reinterpret_cast<const T*>(operands.other);
      fft::Tile<T> tile{.cells = reinterpret_cast<fft::Pair<T>*>(cells_.get()),
                        .spectrum = reinterpret_cast<const fft::Pair<T>*>(spectrum_.get()),
                        .size = extent(tiling_.size),
                        .apart = static_cast<int>(tiling_.unit[0] / 2),
                        .input = reinterpret_cast<const T*>(operands.input) + volume,
                        .other = other == nullptr ? other : other + volume,
                        .output = reinterpret_cast<T*>(operands.output) + volume,
                        .along_x = spans[0],
                        .along_y = spans[1],
                        .along_z = spans[2],
                        .outside = static_cast<T>(operation.outside),
                        .ending = operation.ending,
                        .is_spoilt = reinterpret_cast<int*>(is_spoilt_.get())};
      engine_->convolve(&tile, cells_.get());
    });
  });
  int is_spoilt = 0;
  device_.copy(&is_spoilt, is_spoilt_.get(), sizeof is_spoilt, Stream::Compute);
  device_.finish(Stream::Compute);
  return is_spoilt == 0;
}

}  // namespace halocline
