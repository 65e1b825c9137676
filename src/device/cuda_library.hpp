// NVIDIA's large libraries are loaded when they are needed, so that one binary also starts without them.
#pragma once

#include "support/late_library.hpp"

namespace halocline {

/// Only in a build with CUDA. Its errors say how to get the library, and then add `otherwise`.
LateLibrary load_cuda_library(const std::string& name, const std::string& otherwise = "");

const LateLibrary& nvrtc_library();

}  // namespace halocline
