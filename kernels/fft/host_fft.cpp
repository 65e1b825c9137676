// Transforms on the host. Only this file sees KISS FFT.
#include <kissfft.hh>

#include "kernels/fft/overlap_save.hpp"
#include "kernels/fft/tile.hpp"
#include "kernels/parallel.hpp"

namespace halocline {
namespace {

template <class Real>
class HostFft final : public FftEngine {
 public:
  HostFft(Offset size, int threads) : size_(size), threads_(threads) {
    for (const Index length : size)
      plans_.push_back(
          {{{static_cast<std::size_t>(length), false}, {static_cast<std::size_t>(length), true}}});
  }

  void transform(std::byte* cells, bool inverse) override {
    auto* values = reinterpret_cast<std::complex<Real>*>(cells);
    Index stride = 1;
    for (int axis = 0; axis < max_axes; stride *= size_[axis++]) {
      const Index length = size_[axis];
      if (length == 1) continue;
      in_batches(Box{{}, size_}.cells() / length, [&](Index first, Index end) {
        std::vector<std::complex<Real>> result(length);
        for (Index line = first; line < end; ++line) {
          std::complex<Real>* start = values + line / stride * stride * length + line % stride;
          plans_[axis][inverse ? 1 : 0].transform(start, result.data(), 0, 1, stride);
          for (Index k = 0; k < length; ++k) start[k * stride] = result[k];
        }
      });
    }
  }

  void apply(Step step, void* tile) override {
    const auto& job = *static_cast<const fft::Tile<Real>*>(tile);
    in_batches(size_[1] * size_[2], [&](Index first, Index end) {
      for (Index row = first; row < end; ++row) {
        const auto y = static_cast<int>(row % size_[1]);
        const auto z = static_cast<int>(row / size_[1]);
        for (int x = 0; x < job.size.x; ++x) {
          if (step == Step::Gather) job.gather(x, y, z);
          if (step == Step::Multiply) job.multiply(x, y, z);
          if (step == Step::Scatter) job.scatter(x, y, z);
        }
      }
    });
  }

 private:
  void in_batches(Index lines, const std::function<void(Index, Index)>& body) const {
    constexpr Index batch = 16;
    parallel_for(ceil_div(lines, batch), threads_, [&](Index part, int /*thread*/) {
      body(part * batch, std::min(lines, (part + 1) * batch));
    });
  }

  Offset size_;
  int threads_;
  /// Forward and inverse, for each axis.
  std::vector<std::array<kissfft<Real>, 2>> plans_;
};

}  // namespace

std::unique_ptr<FftEngine> make_host_fft(Offset size, Precision precision, int threads) {
  return with_type(precision, [&]<class T>(T) -> std::unique_ptr<FftEngine> {
    return std::make_unique<HostFft<T>>(size, threads);
  });
}

}  // namespace halocline
