#pragma once

#include <map>

#include "core/phase.hpp"
#include "decomposition/network.hpp"
#include "ir/grid.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace halocline {

struct PhaseSeconds {
  double startup = 0;
  double compiling = 0;
  double stepping = 0;
  double diagnostics = 0;
  double output = 0;
  /// The part of `output` that comes after the last step.
  double closing = 0;
  /// Beside the others, and not in the total.
  double writing = 0;

  [[nodiscard]] double total() const { return startup + compiling + stepping + diagnostics + output; }
};

/// How a run is going, or went.
struct RunReport {
  std::string name;
  std::string case_text;
  Grid grid;
  Precision precision = Precision::F64;
  Index planned_steps = 0;
  /// Those of earlier runs count too.
  Index steps = 0;
  /// The step of the checkpoint that it began with.
  Index first_step = 0;
  /// The last step's, if it adapts.
  double dt = 1;
  double time = 0;
  double first_time = 0;
  /// Where the step adapts and the run ends at a time. `planned_steps` is then only a limit.
  std::optional<double> end;
  /// "steps", "stop", "non-finite", "no-convergence", "signal" or "walltime"; empty while it runs.
  std::string stopped_by;
  /// The signal that stopped it, or 0.
  int signal = 0;
  Offset split;
  Offset host_split;
  Network network;
  int threads = 1;
  std::string backend;
  std::string transport;
  int depth = 1;
  double bytes_per_rank = 0;
  /// One for each rank.
  Names devices;
  std::string compiler;
  PhaseSeconds seconds;
  /// The least, the mean and the most of any rank.
  std::array<PhaseTimes, 3> phases;
  Names hosts;
  /// Some ranks or threads share a core or a GPU.
  bool shares_hardware = false;
  /// What the busiest rank receives for a step.
  double halo_cells = 0;
  std::optional<Bits> checksum;
  /// The checksums of what the case read from files, by key.
  std::map<std::string, Bits> inputs;

  [[nodiscard]] bool is_finished() const { return stopped_by == "steps" || stopped_by == "stop"; }
  /// Of time stepping only.
  [[nodiscard]] double gcells_per_second() const;
};

/// The text of `run.json`.
std::string to_json(const RunReport& report);

/// The steps, the time, the reason for stopping, the inputs and the case's text; nothing if the file is
/// missing or damaged.
std::optional<RunReport> read_ending(const fs::path& path);

/// Halocline's, then those of the libraries in this build.
std::vector<std::pair<std::string, std::string>> versions();

}  // namespace halocline
