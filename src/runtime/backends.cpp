#include "runtime/backends.hpp"

namespace halocline {

Builder shared_builder(const Communicator& communicator, const std::optional<Compiler>& compiler) {
  if (!compiler) {
    return [](const std::string& /*code*/) -> std::string {
      throw InputError(
          "there is no compiler for this back end: CPUs take g++, and GPUs a build with CUDA and its NVRTC");
    };
  }
  const std::string key = KernelCache::key(*compiler, "");
  const Names keys = communicator.gather(key);
  const Communicator alike =
      communicator.split(static_cast<int>(std::ranges::find(keys, key) - keys.begin()));
  return [communicator, alike, compiler = *compiler](const std::string& code) {
    std::string binary;
    communicator.agree_asleep([&] {
      if (alike.is_root()) binary = KernelCache().build(compiler, code);
    });
    alike.broadcast(binary);
    return binary;
  };
}

std::unique_ptr<Backend> make_backend(const Program& program, const Machine& machine, Offset subdomain,
                                      const TileRequest& tile) {
  return make_backend(program, machine.target, subdomain, tile,
                      shared_builder(machine.communicator, machine.target.compiler), machine.gpu());
}

std::unique_ptr<Backend> make_backend(const Program& program, const Target& target, Offset subdomain,
                                      const TileRequest& tile, Builder build, Gpu* gpu) {
  if (target.backend == BackendKind::Cuda) {
    return make_cuda_backend(
        program, {subdomain, target.limits, tile, target.has_one_compiler, !target.network.carries_own_halos},
        std::move(build), gpu);
  }
  if (target.backend == BackendKind::Cpu) {
    return make_cpu_backend(program, {subdomain, target.threads, target.cache, tile}, std::move(build));
  }
  return make_reference_backend(program, subdomain, target.threads);
}

}  // namespace halocline
