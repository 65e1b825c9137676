#pragma once

#include "core/phase.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace halocline::scaling {

enum class Kind : std::uint8_t { Strong, Weak };

constexpr std::string_view name_of(Kind kind) { return kind == Kind::Strong ? "strong" : "weak"; }

/// All repeats at one rank count.
struct Timing {
  int ranks = 1;
  /// Empty if it failed.
  std::vector<double> seconds;
  std::string failure;
  /// Its ranks took turns on a core or a GPU.
  bool is_shared = false;

  // Only Halocline's own runs have the rest.
  /// For each repeat, the mean of the ranks.
  std::vector<PhaseTimes> phases;
  Names checksums;
  std::optional<double> halo_cells;
  /// The grid, the split and the depth.
  Names layout;

  [[nodiscard]] bool has_time() const { return !seconds.empty(); }
  /// It is a measurement of scaling.
  [[nodiscard]] bool counts() const { return has_time() && !is_shared; }
};

/// Labels and their values.
using Facts = std::vector<std::pair<std::string, std::string>>;

struct Study {
  std::string name;
  Kind kind = Kind::Strong;
  /// By rising rank count.
  std::vector<Timing> points;
  Facts facts;
  std::string case_text;
  /// About the file that it was read from.
  Names warnings;
  /// What `Timing::ranks` counts, in the user's word: "node", "GPU", "core" and so on.
  std::string unit = "rank";

  [[nodiscard]] std::string units() const { return unit + (unit.ends_with('s') ? "es" : "s"); }
  /// "1 node", "2 nodes".
  [[nodiscard]] std::string count_of(int count) const {
    return std::to_string(count) + " " + (count == 1 ? unit : units());
  }
};

/// From any program's timings, as a spreadsheet saves them or sacct prints them. Throws `InputError`, which
/// names `file` and the line.
Study parse_timings(std::string_view bytes, const fs::path& file, Kind kind);

/// From a CSV file or a study's directory. `kind` is needed unless the directory knows it. Throws
/// `InputError`.
Study read_study(const fs::path& path, std::optional<Kind> kind);

}  // namespace halocline::scaling
