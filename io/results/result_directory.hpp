#pragma once

#include "support/files.hpp"
#include "support/text.hpp"

namespace halocline {

// The names in a run's directory. One rank calls these.

inline constexpr std::string_view final_name = "final.h5";
inline constexpr std::string_view index_name = "snapshots.xmf";
inline constexpr std::string_view diagnostics_name = "diagnostics.csv";
inline constexpr std::string_view probes_name = "probes.h5";
inline constexpr std::string_view probe_journal_name = "probes.journal";
inline constexpr std::string_view report_name = "run.json";
inline constexpr std::string_view write_rate_name = ".write-rate";
/// It is written at the start, and never gets this name.
inline constexpr std::string_view trial_name = "trial.h5";

std::string snapshot_name(Index step);
std::string checkpoint_name(Index step);
inline std::string view_name(const std::string& view) { return view + ".h5"; }
inline std::string view_journal_name(const std::string& view) { return view + ".journal"; }

/// The steps of the files that `name_at` names, in rising order.
std::vector<Index> steps_in(const fs::path& directory, std::string (*name_at)(Index));

/// The names of the results that are there. Here and below, `views` are the case's. Those of an earlier run
/// are known by their files.
Names results_in(const fs::path& directory, const Names& views);

/// Throws `InputError` unless the directory can be written, or made.
void check_writable(const fs::path& directory);

/// What a run does with the results of an earlier one.
enum class EarlierResults : std::uint8_t { Refuse, Overwrite, Resume };

inline EarlierResults earlier_results(bool overwrite, bool resume) {
  if (resume) return EarlierResults::Resume;
  return overwrite ? EarlierResults::Overwrite : EarlierResults::Refuse;
}

/// Throws `InputError` if it holds results, unless they may be replaced and none is one of `inputs`.
void check_replaceable(const fs::path& directory, EarlierResults earlier, const std::vector<fs::path>& inputs,
                       const Names& views = {});

/// Removes what says that a run has ended, what a killed one left half written and, if `all`, every other
/// result. No other file is touched.
void clear_results(const fs::path& directory, const Names& views, bool all);

/// Makes `final.h5`.
void link_final(const fs::path& directory, Index step);

}  // namespace halocline
