// Takes the place of nccl_transport.cpp in a build without NCCL.
#include "decomposition/transport.hpp"

namespace halocline {

std::unique_ptr<Transport> make_nccl_transport(const Communicator& /*communicator*/, Gpu& /*gpu*/,
                                               bool /*carries_own_halos*/) {
  throw SharedError(InputError("this build has no NCCL support; use --transport mpi"));
}

std::optional<std::string> nccl_version() { return std::nullopt; }
std::optional<std::string> nccl_absence() { return std::nullopt; }

}  // namespace halocline
