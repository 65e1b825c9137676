#include "core/error.hpp"
#include "kernels/fft/overlap_save.hpp"

namespace halocline {

std::unique_ptr<FftEngine> make_cuda_fft(Offset /*size*/, Precision /*precision*/, Gpu& /*gpu*/,
                                         const std::string& /*binary*/) {
  throw RunError("this build has no cuFFT; use --method direct, or --backend cpu");
}

}  // namespace halocline
