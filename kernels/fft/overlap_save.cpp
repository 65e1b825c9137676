#include "kernels/fft/overlap_save.hpp"

#include <fmt/format.h>

#include <utility>

#include "kernels/cell_code.hpp"
#include "kernels/fft/tile.hpp"
#include "kernels/kernel_file.hpp"

namespace halocline {
namespace {

fft::Extent extent(Offset size) {
  return {static_cast<int>(size[0]), static_cast<int>(size[1]), static_cast<int>(size[2])};
}

}  // namespace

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
