#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "halocline/array.hpp"

namespace halocline {

enum class BackendKind : std::uint8_t { Auto, Cuda, Cpu, Reference };
enum class TransportKind : std::uint8_t { Auto, Nccl, Mpi };

/// As the flags of `halocline run`. Zeros are chosen automatically. Only `overrides` and `arrays` can change
/// a result.
struct Options {
  /// Each is `dotted.key=VALUE`.
  std::vector<std::string> overrides;
  BackendKind backend = BackendKind::Auto;
  TransportKind transport = TransportKind::Auto;
  /// The parts along x, y and z.
  std::array<int, 3> split{};
  int depth = 0;
  int threads = 0;
  /// Called on the first rank. Without it, warnings go to standard error.
  std::function<void(const std::string&)> on_warning;
  /// This rank's CUDA device, which may differ between ranks. By default it is that of the rank's place on
  /// its host.
  int device = -1;
  /// Arrays that stand for files. Each rank gives the whole of each, in memory that outlives the run or the
  /// solver.
  GivenArrays arrays = {};  // NOLINT(readability-redundant-member-init): it may be left out
  /// Whether a `Solver` keeps its probes' samples for `take_probes`.
  bool keeps_probes = false;
};

struct Progress {
  /// Where this run began, where it is, and where it will end.
  std::int64_t first_step = 0;
  std::int64_t step = 0;
  std::int64_t last_step = 0;
  /// Since it began to step.
  double seconds = 0;
  double gcells_per_second = 0;
  /// The case's own time. Where adaptive steps go on until an `end`, `last_step` is 0; otherwise `end` is.
  double first_time = 0;
  double time = 0;
  double end = 0;
};

/// The flags that only a whole run has.
struct RunOptions {
  /// By default the case's.
  std::filesystem::path directory;
  bool overwrite = false;
  bool resume = false;
  bool checksum = false;
  /// In seconds from the program's start; by default until Slurm ends the job.
  std::optional<double> walltime;
  /// A rank that has waited this many seconds for the others aborts the job.
  double stall_timeout = 300;
  /// These two are called on the first rank: with a text for people at the start and at the end, and a few
  /// times a second.
  std::function<void(const std::string&)> on_message;
  std::function<void(const Progress&)> on_progress;
  /// Called on every rank, a few times a second. If any gives the number of a signal and not 0, the run stops
  /// with a checkpoint.
  std::function<int()> caught_signal = nullptr;
  /// `walltime` counts from the call, and not from the program's start.
  bool counts_from_call = false;
};

/// How a run ended.
struct RunOutcome {
  /// If not, it stopped early with a checkpoint.
  bool has_finished = false;
  /// What stopped it early; 0 if that was the time limit.
  int signal = 0;
  std::int64_t step = 0;
  std::filesystem::path directory;
};

}  // namespace halocline
