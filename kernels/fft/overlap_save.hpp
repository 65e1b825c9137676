#pragma once

#include "core/layout.hpp"
#include "device/gpu.hpp"
#include "kernels/fft/tiling.hpp"
#include "kernels/filters/operation.hpp"

namespace halocline {

/// The steps of one tile, on a device.
class FftEngine {
 public:
  FftEngine() = default;
  FftEngine(const FftEngine&) = delete;
  FftEngine& operator=(const FftEngine&) = delete;
  virtual ~FftEngine() = default;

  /// Makes a kernel's spectrum: in place, unscaled, and in an order that only this engine knows.
  virtual void transform(std::byte* cells) = 0;
  /// Gathers, filters and scatters. `tile` is a `fft::Tile` of the engine's precision, and `cells` are its
  /// own.
  virtual void convolve(void* tile, std::byte* cells) = 0;
};

std::unique_ptr<FftEngine> make_host_fft(Offset size, Precision precision, int threads);

std::string cuda_fft_code(Precision precision);
/// `binary` is compiled from `cuda_fft_code`. Throws `RunError` if cuFFT cannot be loaded.
std::unique_ptr<FftEngine> make_cuda_fft(Offset size, Precision precision, Gpu& gpu,
                                         const std::string& binary);

/// Weighted sums by FFT, on the compute stream.
class OverlapSave {
 public:
  /// `axes` are those of the arrays that become z, y and x.
  OverlapSave(const filter::Window& window, std::vector<int> axes, FftTiling tiling, Precision precision,
              Device& device, std::shared_ptr<FftEngine> engine);

  /// Computes `wanted`, a part of arrays of this shape. In the whole grid it begins at a multiple of the
  /// unit, and ends at one or at the grid's end. It waits for the device, and returns whether all that it
  /// read was finite.
  bool run(const filter::Operation& operation, const Shape& shape, const Slab& wanted,
           const filter::Operands& operands);

 private:
  std::vector<int> axes_;
  FftTiling tiling_;
  Precision precision_;
  Device& device_;
  std::shared_ptr<FftEngine> engine_;
  Memory spectrum_ = no_memory();
  Memory cells_ = no_memory();
  Memory is_spoilt_ = no_memory();
};

}  // namespace halocline
