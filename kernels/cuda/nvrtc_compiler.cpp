#include <fmt/format.h>
#include <nvrtc.h>

#include <memory>
#include <vector>

#include "core/error.hpp"
#include "device/cuda_library.hpp"
#include "kernels/compiler.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

struct Nvrtc {
  const LateLibrary& library = nvrtc_library();
  HC_LATE_FUNCTION(version, nvrtcVersion);
  HC_LATE_FUNCTION(error_text, nvrtcGetErrorString);
  HC_LATE_FUNCTION(count_architectures, nvrtcGetNumSupportedArchs);
  HC_LATE_FUNCTION(architectures, nvrtcGetSupportedArchs);
  HC_LATE_FUNCTION(create, nvrtcCreateProgram);
  HC_LATE_FUNCTION(destroy, nvrtcDestroyProgram);
  HC_LATE_FUNCTION(compile, nvrtcCompileProgram);
  HC_LATE_FUNCTION(log_size, nvrtcGetProgramLogSize);
  HC_LATE_FUNCTION(log, nvrtcGetProgramLog);
  HC_LATE_FUNCTION(cubin_size, nvrtcGetCUBINSize);
  HC_LATE_FUNCTION(cubin, nvrtcGetCUBIN);
};

const Nvrtc& nvrtc() {
  static const Nvrtc calls;
  return calls;
}

void check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) throw RunError(fmt::format("NVRTC failed: {}", nvrtc().error_text(status)));
}

std::string compile(const std::string& code, const Names& flags) {
  nvrtcProgram program = nullptr;
  check(nvrtc().create(&program, code.c_str(), "kernels.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtc().destroy);
  std::vector<const char*> options;
  for (const std::string& flag : flags) options.push_back(flag.c_str());
  const nvrtcResult status = nvrtc().compile(program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  check(nvrtc().log_size(program, &size));
  std::string log(size, '\0');
  check(nvrtc().log(program, log.data()));
  if (status != NVRTC_SUCCESS)
    throw RunError(
        fmt::format("NVRTC could not compile the kernels with {}:\n{:.4000}", flags[0], log.c_str()));
  check(nvrtc().cubin_size(program, &size));
  std::string cubin(size, '\0');
  check(nvrtc().cubin(program, cubin.data()));
  return cubin + log;
}

void check_architecture(int architecture, const std::string& toolkit) {
  // Kernels take their arguments as __grid_constant__, which began with Volta.
  constexpr int volta = 70;
  int count = 0;
  check(nvrtc().count_architectures(&count));
  std::vector<int> known(count);
  check(nvrtc().architectures(known.data()));
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("this GPU has compute capability {}.{}, {}, or use --backend cpu",
                                 architecture / 10, architecture % 10, cause));
  };
  if (architecture < volta)
    refuse("and Halocline needs 7.0 (a V100, with CUDA 12) or later; use a newer GPU");
  if (architecture < known.front())
    refuse(fmt::format("which is too old for CUDA {}; build Halocline with CUDA 12", toolkit));
  if (!std::ranges::binary_search(known, architecture))
    refuse(fmt::format("which CUDA {} does not know; build Halocline with a later CUDA Toolkit", toolkit));
}

}  // namespace

std::optional<Compiler> cuda_compiler(int architecture) {
  if (nvrtc_library().absence()) return std::nullopt;
  int major = 0;
  int minor = 0;
  check(nvrtc().version(&major, &minor));
  check_architecture(architecture, fmt::format("{}.{}", major, minor));
  // A cubin, since a driver refuses PTX that is newer than itself. Contraction would change results.
  const Names flags{fmt::format("--gpu-architecture=sm_{}", architecture), "--std=c++17", "--fmad=false",
                    "--device-as-default-execution-space", "--ptxas-options=--verbose"};
  const std::string name = fmt::format("NVRTC {}.{}", major, minor);
  return Compiler{.name = name,
                  .identity = name + joined(flags),
                  .compile = [flags](const std::string& code) { return compile(code, flags); }};
}

}  // namespace halocline
