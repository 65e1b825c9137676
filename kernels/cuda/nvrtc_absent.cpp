// Takes the place of nvrtc_compiler.cpp in a build without CUDA.
#include "kernels/compiler.hpp"

namespace halocline {

std::optional<Compiler> cuda_compiler(int /*architecture*/) { return std::nullopt; }

}  // namespace halocline
