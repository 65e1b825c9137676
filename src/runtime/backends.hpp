// The back end that suits a machine, and who compiles for it.
#pragma once

#include "runtime/machine.hpp"

namespace halocline {

/// Collective: one rank compiles for all that have the same target, by way of the cache.
Builder shared_builder(const Communicator& communicator, const std::optional<Compiler>& compiler);

/// Collective: for the machine's own device.
std::unique_ptr<Backend> make_backend(const Program& program, const Machine& machine, Offset subdomain,
                                      const TileRequest& tile);
/// Without a `gpu`, a CUDA back end can plan and compile, but not load.
std::unique_ptr<Backend> make_backend(const Program& program, const Target& target, Offset subdomain,
                                      const TileRequest& tile, Builder build, Gpu* gpu);

}  // namespace halocline
