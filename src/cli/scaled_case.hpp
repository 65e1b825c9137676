#pragma once

#include "cli/commands.hpp"
#include "solver/simulation.hpp"

namespace halocline::cli {

/// A case as a study runs it on some rank count.
struct ScaledCase {
  /// What the study sets in the case, besides the user's own overrides.
  Names overrides;
  /// Zeros where it is free.
  Offset split;
  Case problem;
};

/// Collective. In a weak study, each rank gets the grid of `base`. Throws `SharedError`.
ScaledCase scale_case(const Communicator& communicator, const ScalingFlags& scaling, const CaseFlags& flags,
                      const Case& base, int ranks, bool with_output);

/// "x=2,y=4", as `--split` takes it.
std::string split_flag(Offset split, int dims);

fs::path study_directory(const ScalingFlags& flags, const Case& base);

/// Throws `InputError` if there is nothing to time, or nowhere to put the timings.
void check_study(const Case& base, const fs::path& directory);

}  // namespace halocline::cli
