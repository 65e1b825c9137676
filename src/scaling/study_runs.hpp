#pragma once

#include <functional>

#include "scaling/study.hpp"

namespace halocline::scaling {

/// How to run a case at one rank count.
struct StudyPoint {
  int ranks = 1;
  /// The launcher, the program and its arguments, but for the directory.
  Names command;
  /// What makes it a short run.
  Names warm_up_flags;
};

struct StudyPlan {
  std::string name;
  Kind kind = Kind::Strong;
  std::string case_text;
  /// With the case and the kind, what must stay the same for timings to belong to one study.
  Facts settings;
  std::vector<StudyPoint> points;
  int repeats = 1;
  Names environment;
  /// Slurm has queued this job again.
  bool is_restart = false;
};

// A study's directory has its definition, and a file for each run that has ended.
inline constexpr std::string_view definition_name = "study.json";
inline fs::path runs_directory(const fs::path& directory) { return directory / "runs"; }
fs::path run_record(const fs::path& directory, Index ranks, Index repeat);

/// Makes the runs that the directory lacks, and tries failed ones again. Returns false if a signal or a time
/// limit cut it short. Throws `InputError` if another study is there, unless `overwrites`, and `RunError` if
/// the time limit cut a restart short before any run had ended.
bool run_study(const StudyPlan& plan, const fs::path& directory, bool overwrites,
               const std::function<void(const std::string&)>& tell);

}  // namespace halocline::scaling
