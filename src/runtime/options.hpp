#pragma once

#include "halocline/options.hpp"
#include "kernels/cuda/cuda_backend.hpp"

namespace halocline {

inline constexpr int most_threads = 1024;

/// Throws `InputError`.
inline TileRequest tile_from_environment() {
  return parse_tile_request(environment("HALOCLINE_TILE").value_or(""));
}

/// A GPU's rank has a thread that launches kernels, NCCL's two, and one that writes output.
inline constexpr int cores_for_gpu_rank = 4;

/// How to run a case. None of it changes a result. Zeros are chosen automatically.
struct SolverOptions {
  BackendKind backend = BackendKind::Auto;
  TransportKind transport = TransportKind::Auto;
  Offset split;
  /// The most steps in a pass.
  int depth = 0;
  int threads = 0;
  TileRequest tile;
  /// The seconds that a rank waits for the others before it ends the job.
  double stall_timeout = RunOptions{}.stall_timeout;
  /// As in `Options`.
  int device = -1;
  /// False for work whose CPU code is in the program, so that no compiler is looked for.
  bool compiles_on_host = true;
  /// For tests: whether interiors are computed while halos travel.
  std::optional<bool> overlaps;
};

}  // namespace halocline
