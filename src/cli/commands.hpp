#pragma once

#include "cli/console.hpp"
#include "convolve/recipe.hpp"
#include "plot/request.hpp"
#include "runtime/known_gpus.hpp"
#include "scaling/study.hpp"
#include "slurm/job_script.hpp"
#include "support/array_name.hpp"

namespace halocline::cli {

// Every command is collective, and throws `SharedError`.

/// The flags that `run`, `check` and `bench` share.
struct CaseFlags {
  Names overrides;
  SolverOptions solver;

  [[nodiscard]] Options options() const;
};

/// The nodes that `check` and `scale predict` plan for. Zeros are guessed.
struct NodeFlags {
  const KnownGpu* device = nullptr;
  int gpus_per_node = 0;
  int ranks_per_node = 0;
};

/// How to read a file of no known format.
struct RawFlags {
  std::vector<Index> shape;
  std::optional<ElementType> type;
  Index offset = 0;

  /// From FILE[:DATASET]. Throws `InputError` if only some of the flags were given.
  [[nodiscard]] ArrayName array(const std::string& text) const;
};

struct RunCommand {
  std::string path;
  CaseFlags flags;
  RunOptions options;
  bool quiet = false;
};

/// The flags that a study and its projection share.
struct ScalingFlags {
  std::string path;
  std::optional<scaling::Kind> kind;
  /// Rising.
  std::vector<int> ranks;
  std::string directory;
};

struct ScaleCommand {
  ScalingFlags scaling;
  CaseFlags flags;
  /// The case's flags as they were typed, to pass on to each run.
  Names run_flags;
  int repeats = 5;
  std::string launcher;
  std::optional<std::string> launcher_flags;
  std::string profile;
  bool with_output = false;
  bool overwrite = false;
  bool quiet = false;
};

struct ScaleReportCommand {
  ScalingFlags scaling;
  bool overwrite = false;
};

/// In seconds, and bytes a second.
struct GivenLink {
  std::optional<double> latency;
  std::optional<double> bandwidth;
};

struct PredictCommand {
  ScalingFlags scaling;
  CaseFlags flags;
  NodeFlags nodes;
  /// In Gcell/s.
  std::optional<double> rate;
  GivenLink between_nodes;
  GivenLink within_node;
  std::string measured;
};

struct CheckCommand {
  std::string path;
  CaseFlags flags;
  NodeFlags nodes;
  /// 0: as many as are running.
  int ranks = 0;
  std::string emit;
  /// The name of a transform, or "each".
  std::string after;
  bool compile = false;
};

/// The flags of one filter in a chain. Lists are in array order, and one value stands for all axes.
struct FilterFlags {
  /// The flags that name a filter, as they were given.
  Names given;
  FilterKind kind = FilterKind::Convolve;
  /// The kernel's file, or Sobel's axis.
  std::string text;
  /// Sigmas or sizes, each in cells or with a unit.
  Names lengths;
  double threshold = 0;

  bool correlates = false;
  std::vector<Index> origin;
  std::vector<Index> order;
  std::optional<double> truncate;
  std::optional<Index> iterations;
  bool ignores_nan = false;

  // One of these that the chain has only once holds for all its filters.
  std::optional<std::string> axes;
  std::optional<std::vector<FilterMode>> modes;
  std::optional<double> cval;
  std::optional<Method> method;

  [[nodiscard]] const std::string& flag() const { return given.back(); }
};

struct ConvolveCommand {
  std::string input;
  std::string output;
  RawFlags raw;
  std::vector<FilterFlags> filters;
  std::optional<ElementType> type;
  double memory = 0;
  SolverOptions solver;
  /// A level of gzip.
  int compression = 0;
  bool overwrite = false;
  bool quiet = false;
};

struct SubmitCommand {
  /// Which of the next three is queued.
  JobCommand::Kind kind = JobCommand::Kind::Run;
  RunCommand run;
  ConvolveCommand convolve;
  ScaleCommand scale;
  /// The queued command's flags that the job passes on, as they were typed.
  Names passed_flags;
  JobRequest job;
  std::string profile;
  bool dry_run = false;
};

struct InitCommand {
  /// Empty to list them.
  std::string example;
  std::string output;
  bool overwrite = false;
};

struct PlotCommand {
  std::string input;
  RawFlags raw;
  /// All but the input.
  plot::Request request;
  bool quiet = false;
};

struct InfoCommand {
  std::string path;
  RawFlags raw;
  CaseFlags flags;
};

struct DiffCommand {
  std::string first;
  std::string second;
  /// Negative: compare bits.
  double tolerance = -1;
  RawFlags raw;
};

struct BenchCommand {
  Names cases;
  CaseFlags flags;
  double seconds = 2;
  bool tunes = false;
  Method method = Method::Auto;
};

ExitStatus execute(const RunCommand& command, const Console& console);
ExitStatus execute(const SubmitCommand& command, const Console& console);
ExitStatus execute(const ScaleCommand& command, const Console& console);
ExitStatus execute(const ScaleReportCommand& command, const Console& console);
ExitStatus execute(const PredictCommand& command, const Console& console);
ExitStatus execute(const CheckCommand& command, const Console& console);
ExitStatus execute(const ConvolveCommand& command, const Console& console);
ExitStatus execute(const InitCommand& command, const Console& console);
ExitStatus execute(const PlotCommand& command, const Console& console);
ExitStatus execute(const InfoCommand& command, const Console& console);
ExitStatus execute(const DiffCommand& command, const Console& console);
ExitStatus execute(const BenchCommand& command, const Console& console);

/// Refuses what `execute` would before it filters.
void check_before_queueing(const ConvolveCommand& command, const Console& console);

/// The cases of bench/ and examples/, by path. CMake embeds them.
const std::map<std::string_view, std::string_view>& embedded_cases();
/// The names of those in one of the two folders.
Names embedded_names(std::string_view folder);

}  // namespace halocline::cli
