#pragma once

#include "kernels/cuda/cuda_backend.hpp"

namespace halocline {

enum class BackendKind : std::uint8_t { Auto, Cuda, Cpu, Reference };
enum class TransportKind : std::uint8_t { Auto, Nccl, Mpi };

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
  double stall_timeout = 300;
};

}  // namespace halocline
