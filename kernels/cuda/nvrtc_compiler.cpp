#include <fmt/format.h>
#include <nvrtc.h>

#include <memory>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "kernels/cache.hpp"

namespace halocline {
namespace {

void check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) throw RunError(fmt::format("NVRTC failed: {}", nvrtcGetErrorString(status)));
}

std::string compile(const std::string& source, const Names& flags) {
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
  std::vector<const char*> options;
  for (const std::string& flag : flags) options.push_back(flag.c_str());
  const nvrtcResult status = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  check(nvrtcGetProgramLogSize(program, &size));
  std::string log(size, '\0');
  check(nvrtcGetProgramLog(program, log.data()));
  if (status != NVRTC_SUCCESS)
    throw RunError(
        fmt::format("NVRTC could not compile the kernels with {}:\n{:.4000}", flags[0], log.c_str()));
  check(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  check(nvrtcGetCUBIN(program, cubin.data()));
  return cubin + log;
}

}  // namespace

std::optional<Compiler> cuda_compiler(int architecture) {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  // A cubin, since a driver refuses PTX that is newer than itself. Contraction would change results.
  const Names flags{fmt::format("--gpu-architecture=sm_{}", architecture), "--std=c++17", "--fmad=false",
                    "--device-as-default-execution-space", "--ptxas-options=--verbose"};
  const std::string name = fmt::format("NVRTC {}.{}", major, minor);
  return Compiler{.name = name,
                  .identity = name + joined(flags),
                  .compile = [flags](const std::string& source) { return compile(source, flags); }};
}

}  // namespace halocline
