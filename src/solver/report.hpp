#pragma once

#include "core/text.hpp"
#include "lang/grid.hpp"

namespace halocline {

struct PhaseSeconds {
  double startup = 0;
  double compiling = 0;
  double stepping = 0;
  double diagnostics = 0;
  double output = 0;

  [[nodiscard]] double total() const { return startup + compiling + stepping + diagnostics + output; }
};

/// How a run is going, or went.
struct RunReport {
  std::string name;
  Grid grid;
  Precision precision = Precision::F64;
  Index planned_steps = 0;
  Index steps = 0;
  double dt = 1;
  /// "steps", "stop" or "non-finite"; empty while it runs.
  std::string stopped_by;
  Offset split;
  int threads = 1;
  std::string backend;
  std::string transport;
  int depth = 1;
  double bytes_per_rank = 0;
  /// One for each rank.
  Names devices;
  std::string compiler;
  PhaseSeconds seconds;

  /// Of time stepping only.
  [[nodiscard]] double gcells_per_second() const;
};

/// The text of `run.json`.
std::string to_json(const RunReport& report);

/// Halocline's, then those of the libraries in this build.
std::vector<std::pair<std::string, std::string>> versions();

}  // namespace halocline
