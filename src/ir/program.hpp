#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/accumulator.hpp"
#include "core/region.hpp"
#include "ir/boundary.hpp"
#include "ir/control.hpp"
#include "ir/points.hpp"

namespace halocline {

struct Field {
  std::string name;
  Stagger stagger{};
  Boundary boundary;
  /// The model assigns it. A field that it only reads is a coefficient.
  bool assigned = false;
  /// Its values between steps.
  VersionId current = no_version;
  /// `NAME[t-1]`, if anything reads that.
  VersionId previous = no_version;
  /// The scalar in which `finite_check` leaves its largest size, if it is assigned.
  ScalarId size_scalar;
  std::optional<SolverSettings> solver;
  Region region;
  /// It holds the vectors of a solve or the passes of a separable kernel, and no case can name it. These come
  /// after all others.
  bool is_internal = false;

  [[nodiscard]] SolverSettings solver_settings() const { return solver.value_or(SolverSettings{}); }
};

/// Indices along the grid's last axis.
struct PlaneRun {
  Index first = 0;
  Index end = 0;

  friend auto operator<=>(const PlaneRun&, const PlaneRun&) = default;
};

/// What saves memory, or traffic, for a coefficient.
struct Storage {
  /// Its values are whole numbers from 0 to 255, and its array has a byte for each.
  bool is_mask = false;
  /// These planes are all the same, as within a sponge layer. A kernel need read only the first.
  std::optional<PlaneRun> alike;

  friend auto operator<=>(const Storage&, const Storage&) = default;
};

/// A field's values at one point of the program. Each version is made once, though a source may add to it.
struct Version {
  FieldId field;
  /// The time of the values, in steps after the start of this step. Boundary rules see it.
  double time = 0;
  /// It is stored only here. Its stage makes it 0 elsewhere.
  Region region;
  Storage storage;
};

/// The cells of one version that a stage reads.
struct StageInput {
  VersionId version = no_version;
  std::vector<Offset> taps;
  /// Takes in the taps, and the cell itself.
  Extent extent;
};

enum class StageKind : std::uint8_t {
  /// Each result is a new version.
  Store,
  /// Each result is a scalar.
  Reduce,
  /// The one result is evaluated, in f64, at the cells of a list.
  Sample,
  /// Adds a list's samples, weighted, to the version that the one result loads.
  Inject,
  /// The one result is a scalar, computed in f64 from scalars. It may replace one that it reads.
  Update,
  /// A `Sample` and its `Inject` as one stage on the whole grid. The first result is the version that is
  /// added to, which it loads and leaves, and the second is the sample.
  Source,
  /// A part of a loop or of a solve, which ir/control.hpp describes.
  Control
};

struct Result {
  NodeId node = no_node;
  std::variant<VersionId, ScalarId, ListId, Control> target;
  Reduction reduction = Reduction::Sum;

  [[nodiscard]] VersionId version() const { return std::get<VersionId>(target); }
  [[nodiscard]] ScalarId scalar() const { return std::get<ScalarId>(target); }
  [[nodiscard]] ListId list() const { return std::get<ListId>(target); }
  friend auto operator<=>(const Result&, const Result&) = default;
};

/// A kernel keeps its accumulators in shared memory, so it takes only so many.
inline constexpr std::ptrdiff_t most_reductions_per_stage = 8;

std::vector<std::vector<Result>> in_groups_of_reductions(const std::vector<Result>& results);

/// Results computed at once from earlier versions.
struct Stage {
  StageKind kind = StageKind::Store;
  std::vector<Result> results;
  /// The time that coefficients' boundary rules see, in steps; 0 unless that makes a difference.
  double time = 0;
  std::vector<StageInput> inputs;
  /// Roughly the instructions for one cell.
  int cost = 0;

  [[nodiscard]] bool stores() const { return kind == StageKind::Store; }
  [[nodiscard]] bool reduces() const { return kind == StageKind::Reduce; }
  /// It works on a few cells or none, and not on the grid.
  [[nodiscard]] bool is_sparse() const { return !stores() && !reduces(); }
  /// Nothing unless it is of `StageKind::Control`.
  [[nodiscard]] const Control* control() const { return std::get_if<Control>(&results[0].target); }
  [[nodiscard]] bool is(Mark mark) const { return control() != nullptr && control()->mark == mark; }
  [[nodiscard]] std::vector<NodeId> roots() const;
  /// The number of inputs if it does not read the version.
  [[nodiscard]] int input_index(VersionId version) const;
  [[nodiscard]] bool reads(VersionId version) const { return input_index(version) < std::ssize(inputs); }
  [[nodiscard]] Offset reach() const;
  [[nodiscard]] std::size_t taps() const;
};

/// Roughly the instructions that a node takes, without its operands.
int cost_of(const Node& node);

/// Works out the inputs and the cost.
Stage make_stage(const Graph& graph, StageKind kind, std::vector<Result> results, double time = 0);

void substitute_in(Graph& graph, Stage& stage, const std::unordered_map<NodeId, NodeId>& replacements);

/// Whether a stage makes any test for being at a face of the grid.
bool has_pins(const Graph& graph, const Stage& stage);

/// How many layers at the faces of each axis those tests reach.
Offset pinned_layers(const Graph& graph, const Stage& stage);

/// Whether it has a division or a square root.
bool divides(const Graph& graph, const Stage& stage);

/// After a sequence, `to` takes over the buffer of `from`. So the new `u` becomes the next step's `u`, and
/// the old one its `u[t-1]`, with nothing copied.
struct Carry {
  VersionId to = no_version;
  VersionId from = no_version;
};

/// Stages, and the versions that they leave.
struct Sequence {
  std::vector<Stage> stages;
  std::vector<Carry> carries;

  [[nodiscard]] bool reads(VersionId version) const;
  [[nodiscard]] bool leaves(VersionId version) const;
  [[nodiscard]] bool has_loops() const;
};

struct Diagnostic {
  std::string name;
  /// An expression of scalars and the step.
  NodeId node = no_node;
};

/// The cells around a source's or a probe's points. A probe's may lie just beyond a face.
struct CellList {
  std::vector<Offset> cells;
  /// For a source, the share of its value that each cell gets.
  std::vector<double> weights;
};

struct Probe {
  std::string name;
  Index every = 1;
  /// Samples the cell list.
  Sequence sampling;
  ListId list;
  std::vector<Position> positions;
  Interpolation interpolation;
};

/// What a snapshot holds: a field, or a derived value.
struct Quantity {
  std::string name;
  Stagger stagger{};
  VersionId version = no_version;
  /// Makes the version, if it is derived.
  Sequence making;
};

/// What leads from the files to any step.
struct Stepping {
  /// From the arrays read from files, makes each field's `current` and `previous`.
  Sequence setup;
  /// It leaves only what later steps need.
  Sequence step;
  /// The step before an output, where that must leave more: fields and time levels that the model never
  /// reads.
  std::optional<Sequence> closing_step;
};

/// A step size that the fields decide. The host keeps the clock, and writes it to three scalars.
struct AdaptiveStep {
  /// `dt`. Then come a step and its time, from which the times of later steps are counted.
  ScalarId clock;
  /// The reductions that `wanted` needs.
  Sequence measure;
  NodeId wanted = no_node;
  Index every = 1;
  double longest = infinity();
  /// Expressions of `dt`, which the host works out for the kernels. Their scalars follow each other.
  std::vector<NodeId> followers;
  ScalarId first_follower;
};

/// A case in the form that every back end runs. It fixes each rounding.
struct Program : Stepping {
  Precision precision = Precision::F64;
  Grid grid;
  /// The accuracy of `diff` and `laplace`.
  int order = 2;
  Graph graph;
  IdVector<FieldId, Field> fields;
  IdVector<VersionId, Version> versions;
  /// The first values of the device's scalars: those of tables and profiles, the clock's, and a zero for each
  /// `new_scalar`.
  std::vector<double> scalars;
  /// Those that one step leaves for the next. They stay on the device, where `StageKind::Update` changes
  /// them.
  std::vector<ScalarId> carried_scalars;
  /// The first and the last that `new_scalar` has made. The host fetches only this stretch.
  std::optional<std::pair<ScalarId, ScalarId>> variable_scalars;
  IdVector<ListId, CellList> cell_lists;
  IdVector<SolveId, Solve> solves;
  std::optional<AdaptiveStep> adaptive;

  /// Nobody writes to its coefficients, as a caller of the library may.
  bool has_fixed_coefficients = false;
  /// The versions that are read from files of bytes.
  std::set<VersionId> byte_inputs;
  /// For when memory is short, if the setup makes arrays only to spare the step some work.
  std::optional<Stepping> unhoisted;

  /// For a kernel that adds the sources as it steps, each as one stage. Empty unless all can be.
  std::map<ListId, Stage> dense_sources;

  /// The reductions that diagnostics need.
  Sequence measure;
  /// Reduces each assigned field to its largest size, which is not finite if the field is not.
  Sequence finite_check;
  std::vector<Probe> probes;
  std::vector<Quantity> quantities;
  std::vector<Diagnostic> diagnostics;
  NodeId stop = no_node;

  [[nodiscard]] const Field& field_of(VersionId version) const { return fields[versions[version].field]; }
  /// The time that a version's boundary rules see when `stage` reads it.
  [[nodiscard]] double time_of(VersionId version, const Stage& stage) const {
    return field_of(version).assigned ? versions[version].time : stage.time;
  }
  [[nodiscard]] std::optional<FieldId> find_field(std::string_view name) const;
  /// Those that the case has declared.
  [[nodiscard]] std::span<const Field> named_fields() const;
  [[nodiscard]] std::vector<std::string> field_names() const;
  ScalarId new_scalar();
  /// Those of the step and of the closing step.
  std::vector<Stage*> stepping_stages();
  /// Each with a title, for `to_text`.
  [[nodiscard]] std::vector<std::pair<std::string, const Sequence*>> sequences() const;
};

/// What a stage reads of an input from any cell of the grid, or up to `around` beyond it. Near a face that
/// mirrors, a read on one side becomes a read on the other.
Extent extent_with_images(const Program& program, const StageInput& input, const Extent& around = {});

/// A field with the boundary rules of only the first `axes` axes.
Field with_rules_of(Field field, int axes);

/// Whether each of a field's ghosts is just a copy of its image.
bool only_copies(const Program& program, const Field& field);

/// The one number that all of a field's ghosts are, or `no_node`.
NodeId ghost_number(const Program& program, const Field& field);

/// Whether a field's values beyond a face change with time.
bool has_timed_ghosts(const Program& program, const Field& field);
/// The same, and it is a coefficient.
inline bool has_moving_ghosts(const Program& program, const Field& field) {
  return !field.assigned && has_timed_ghosts(program, field);
}

/// Where an expression sits: staggered on the axes where its reads are all staggered, and centred on a face.
Stagger stagger_of(const Program& program, NodeId root);

/// The program as text, for `check --emit ir`.
std::string to_text(const Program& program);
/// The same without the values of parameters.
std::string shape_text(const Program& program);

}  // namespace halocline
