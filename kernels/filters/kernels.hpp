#pragma once

#include "device/gpu.hpp"
#include "kernels/cache.hpp"
#include "kernels/filters/operation.hpp"
#include "kernels/tile_request.hpp"

namespace halocline {
class FftEngine;
}

namespace halocline::filter {

/// Runs the operations of filters on a device's compute stream. No kernel depends on an array's shape, and
/// only those of large dense windows on the values of weights.
class Kernels {
 public:
  explicit Kernels(Device& device) : device_(device) {}
  Kernels(const Kernels&) = delete;
  Kernels& operator=(const Kernels&) = delete;
  virtual ~Kernels() = default;

  [[nodiscard]] Device& device() const { return device_; }

  /// Whether these are best done in one trip.
  [[nodiscard]] virtual bool fuses(Fused lines, Precision precision) const = 0;
  /// Compiles what `run` will need.
  virtual void prepare(Fused /*operations*/, Precision /*precision*/) {}
  virtual void run(Fused operations, Precision precision, const Shape& shape, const Operands& operands) = 0;

  /// Copies a caller's array into a packed one if `packs`, and otherwise back.
  virtual void convert(const Shape& shape, const StridedArray& strided, Precision precision,
                       std::byte* packed, bool packs) = 0;

  virtual std::shared_ptr<FftEngine> fft(Offset size, Precision precision) = 0;

 private:
  Device& device_;
};

/// These are compiled into the program. The reference computes each cell by itself.
std::unique_ptr<Kernels> make_host_kernels(Device& device, int threads, bool is_reference);

/// A GPU's kernels with a thread for each cell, which do anything.
std::string by_cell_code(Precision precision);

/// Of `tile`, only the shape's cells, rows, columns, bands and prefetch count, and the chunk.
std::unique_ptr<Kernels> make_gpu_kernels(Gpu& gpu, Builder build, const TileRequest& tile);

}  // namespace halocline::filter
