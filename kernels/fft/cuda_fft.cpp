// FFTs on a GPU. Only this file sees cuFFT.
#include <cufft.h>
#include <fmt/format.h>

#include "device/cuda_library.hpp"
#include "kernels/fft/overlap_save.hpp"

namespace halocline {
namespace {

constexpr int block_threads = 256;

/// Loaded when first needed: the library is hundreds of megabytes, and most runs have no use for it.
struct Cufft {
  LateLibrary library =
      load_cuda_library(fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR), "use --method direct");
  HC_LATE_FUNCTION(plan, cufftPlanMany);
  HC_LATE_FUNCTION(set_stream, cufftSetStream);
  HC_LATE_FUNCTION(run_f32, cufftExecC2C);
  HC_LATE_FUNCTION(run_f64, cufftExecZ2Z);
  HC_LATE_FUNCTION(destroy, cufftDestroy);
};

void check(cufftResult status, std::string_view action) {
  if (status == CUFFT_SUCCESS) return;
  throw RunError(fmt::format(
      "cuFFT could not {}: {}", action,
      status == CUFFT_ALLOC_FAILED ? "out of memory" : fmt::format("error {}", static_cast<int>(status))));
}

class CudaFft final : public FftEngine {
 public:
  CudaFft(Offset size, Precision precision, Gpu& gpu, const std::string& binary)
      : precision_(precision),
        blocks_(ceil_div(Box{{}, size}.cells(), block_threads)),
        steps_(gpu.load(binary,
                        {{"gather", block_threads}, {"multiply", block_threads}, {"scatter", block_threads}},
                        {})) {
    std::vector<int> shape;
    for (const Index length : {size[2], size[1], size[0]}) {
      if (length > 1) shape.push_back(static_cast<int>(length));
    }
    if (shape.empty()) shape = {1};
    check(calls_.plan(&plan_, static_cast<int>(shape.size()), shape.data(), nullptr, 1, 0, nullptr, 1, 0,
                      precision == Precision::F32 ? CUFFT_C2C : CUFFT_Z2Z, 1),
          "plan a transform");
    check(calls_.set_stream(plan_, static_cast<cudaStream_t>(gpu.handle_of(Stream::Compute))),
          "take a stream");
  }
  CudaFft(const CudaFft&) = delete;
  CudaFft& operator=(const CudaFft&) = delete;
  ~CudaFft() override { calls_.destroy(plan_); }

  void transform(std::byte* cells) override { run(cells, CUFFT_FORWARD); }

  void convolve(void* tile, std::byte* cells) override {
    apply(Step::Gather, tile);
    run(cells, CUFFT_FORWARD);
    apply(Step::Multiply, tile);
    run(cells, CUFFT_INVERSE);
    apply(Step::Scatter, tile);
  }

 private:
  enum class Step : std::uint8_t { Gather, Multiply, Scatter };

  void run(std::byte* cells, int direction) {
    auto* narrow = reinterpret_cast<cufftComplex*>(cells);
    auto* wide = reinterpret_cast<cufftDoubleComplex*>(cells);
    check(precision_ == Precision::F32 ? calls_.run_f32(plan_, narrow, narrow, direction)
                                       : calls_.run_f64(plan_, wide, wide, direction),
          "transform");
  }

  void apply(Step step, void* tile) {
    steps_[static_cast<int>(step)].launch({blocks_, block_threads}, {&tile, 1}, Stream::Compute);
  }

  Cufft calls_;
  Precision precision_;
  Index blocks_;
  std::vector<GpuFunction> steps_;
  cufftHandle plan_ = 0;
};

}  // namespace

std::unique_ptr<FftEngine> make_cuda_fft(Offset size, Precision precision, Gpu& gpu,
                                         const std::string& binary) {
  return std::make_unique<CudaFft>(size, precision, gpu, binary);
}

}  // namespace halocline
