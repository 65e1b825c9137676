#pragma once

#include "cli/console.hpp"
#include "core/files.hpp"
#include "solver/options.hpp"

namespace halocline::cli {

// Every command is collective, and throws `SharedError`.

/// The flags that `run`, `check` and `bench` share.
struct CaseFlags {
  Names overrides;
  SolverOptions solver;
};

struct RunCommand {
  std::string path;
  CaseFlags flags;
  std::string directory;
  bool overwrite = false;
  bool quiet = false;
};

struct CheckCommand {
  std::string path;
  CaseFlags flags;
  /// 0: as many as are running.
  int ranks = 0;
  std::string emit;
  bool compile = false;
};

struct InfoCommand {
  std::string path;
};

struct DiffCommand {
  std::string first;
  std::string second;
  /// Negative: compare bits.
  double tolerance = -1;
};

struct BenchCommand {
  Names cases;
  CaseFlags flags;
  double seconds = 2;
};

ExitStatus execute(const RunCommand& command, const Console& console);
ExitStatus execute(const CheckCommand& command, const Console& console);
ExitStatus execute(const InfoCommand& command, const Console& console);
ExitStatus execute(const DiffCommand& command, const Console& console);
ExitStatus execute(const BenchCommand& command, const Console& console);

/// The cases of bench/, by file name. CMake embeds them.
const std::map<std::string_view, std::string_view>& embedded_cases();

}  // namespace halocline::cli
