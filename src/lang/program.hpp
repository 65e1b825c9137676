#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tally.hpp"
#include "lang/boundary.hpp"

namespace halocline {

using VersionId = int;
inline constexpr VersionId no_version = -1;

struct Field {
  std::string name;
  Boundary boundary;
  /// If not, it is a coefficient.
  bool assigned = false;
  /// Its values between steps.
  VersionId current = no_version;
  /// `NAME[t-1]`, if anything reads that.
  VersionId previous = no_version;
};

/// A field's values at one point of the program. Each version is written once.
struct Version {
  int field = 0;
  /// The time of the values, in steps after the start of this step. Boundary rules see it.
  double time = 0;
};

/// The cells of one version that a stage reads.
struct Source {
  VersionId version = no_version;
  std::vector<Offset> taps;
  /// The same both ways, so that mirror images are within it.
  Offset reach;
};

struct Result {
  NodeId node = no_node;
  /// The version that it becomes or, for a reduction, the scalar.
  int target = 0;
  std::optional<Reduction> reduction;
};

/// Whole-array results computed at once from earlier versions. They are all stored or all reduced.
struct Stage {
  std::vector<Result> results;
  std::vector<Source> sources;
  /// Roughly the instructions for one cell.
  int cost = 0;

  [[nodiscard]] bool reduces() const { return results.front().reduction.has_value(); }
  [[nodiscard]] std::vector<NodeId> roots() const;
  [[nodiscard]] int source_index(Index version) const;
  [[nodiscard]] Offset reach() const;
};

Stage make_stage(const Graph& graph, std::vector<Result> results);

/// Whether a stage makes any test for being at a face of the grid.
bool has_pins(const Graph& graph, const Stage& stage);

/// Between one step and the next, `to` takes over the values of `from`.
struct Carry {
  VersionId to = no_version;
  VersionId from = no_version;
};

struct Diagnostic {
  std::string name;
  /// An expression of scalars and the step.
  NodeId node = no_node;
};

/// A case in the form that every back end runs. It fixes each rounding.
struct Program {
  Precision precision = Precision::F64;
  Grid grid;
  Graph graph;
  std::vector<Field> fields;
  std::vector<Version> versions;

  /// From the arrays read from files, makes each field's `current` and `previous`.
  std::vector<Stage> setup;
  std::vector<Stage> step;
  std::vector<Carry> carries;
  /// The reductions that diagnostics need; later ones may read the results of earlier ones.
  std::vector<Stage> measure;
  /// Reduces each assigned field to its largest size: scalar k is not finite if field k is not.
  std::vector<Stage> guard;
  int scalars = 0;

  std::vector<Diagnostic> diagnostics;
  NodeId stop = no_node;

  [[nodiscard]] const Field& field_of(Index version) const { return fields[versions[version].field]; }
  [[nodiscard]] std::optional<int> find_field(std::string_view name) const;
  [[nodiscard]] std::vector<const Stage*> all_stages() const;
};

/// The program as text, for `check --emit ir`.
std::string to_text(const Program& program);

}  // namespace halocline
