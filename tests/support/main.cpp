#define CATCH_CONFIG_RUNNER
#include <cstdio>
#include <cstdlib>

#include "decomposition/transport.hpp"
#include "support/files.hpp"
#include "tests/support/catch.hpp"

namespace halocline {
namespace {

/// CTest reports this status as a skip.
constexpr int skipped = 77;

/// Why the tests that `filter` selects cannot run here; empty if they can.
std::string obstacle(std::string_view filter) {
  if ((filter.starts_with("[gpu") || filter == "[nccl]") && count_gpus().count == 0)
    return count_gpus().reason;
  if (filter == "[nccl]" && !nccl_version()) return nccl_absence().value_or("this build has no NCCL support");
  if (filter == "[nvrtc]" && !cuda_version()) return "this build has no CUDA support";
  return "";
}

int run_tests(int argc, char** argv) {
  const Communicator world = Communicator::world();
  // Checks are on values that all ranks agree on, so one rank's report is enough.
  if (!world.is_root() && std::freopen("/dev/null", "w", stdout) == nullptr) return 1;
  if (const std::string why = obstacle(argc > 1 ? argv[1] : ""); !why.empty()) {
    const bool is_needed = environment("HALOCLINE_TEST_NEEDS_GPU").has_value();
    std::printf("%s: %s\n", is_needed ? "failed, since HALOCLINE_TEST_NEEDS_GPU is set" : "skipped",
                why.c_str());
    return is_needed ? 1 : skipped;
  }
  // NCCL refuses ranks that share a GPU unless it believes them to be on different hosts.
  setenv("NCCL_HOSTID", ("rank" + std::to_string(world.rank())).c_str(), 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  return world.any(Catch::Session().run(argc, argv) != 0) ? 1 : 0;
}

}  // namespace
}  // namespace halocline

int main(int argc, char** argv) {
  const halocline::MpiSession session;
  try {
    return halocline::run_tests(argc, argv);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
