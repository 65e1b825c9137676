#include "device/cuda_library.hpp"

#include <cuda_runtime_api.h>

namespace halocline {

LateLibrary load_cuda_library(const std::string& name, const std::string& otherwise) {
#ifdef HALOCLINE_WHEEL
  const std::string advice = "run pip install 'halocline[cuda]', or add its folder to LD_LIBRARY_PATH";
#else
  const std::string advice = "add its folder to LD_LIBRARY_PATH";
#endif
  return {name, otherwise.empty() ? advice : advice + ", or " + otherwise};
}

const LateLibrary& nvrtc_library() {
  constexpr int major = CUDART_VERSION / 1000;
  static const LateLibrary loaded =
      load_cuda_library("libnvrtc.so." + (major == 11 ? "11.2" : std::to_string(major)));
  return loaded;
}

}  // namespace halocline
