#pragma once

#include <functional>
#include <map>

#include "core/fit.hpp"
#include "core/lattice.hpp"
#include "halocline/array.hpp"
#include "support/array_axis.hpp"
#include "support/array_name.hpp"
#include "support/number_table.hpp"
#include "transforms/pipeline.hpp"

namespace halocline {

/// The step from which a fixed `dt` counts, and its time.
struct ClockOrigin {
  Index step = 0;
  double time = 0;
};

struct GivenCase {
  /// Names the case in messages, and anchors its input paths.
  fs::path path;
  std::string text;
  /// Each is `dotted.key=VALUE`.
  Names overrides;
  /// Tests compare with a program that has a stage for each statement.
  bool optimises = true;
  /// False if the caller may write to the coefficients.
  bool has_fixed_coefficients = true;
  /// Only the root need do so: the analysis may read the inputs, and one warning is enough.
  bool analyses_stability = true;
  TransformObserver on_transform;
  GivenArrays arrays;
  /// For a caller whose parameters may change `dt` on the way.
  std::optional<ClockOrigin> clock_origin;
};

/// A dataset that fills a version before the program's setup runs.
struct InputArray {
  /// Where the case names it: "fields.u.initial".
  std::string key;
  VersionId version = no_version;
  ArrayName array;
  Fit fit;
  /// As in `ArrayShape`, and fitting makes no others.
  bool holds_bytes = false;
};

/// One of the program's quantities, as a file stores it.
struct OutputArray {
  std::size_t quantity = 0;
  ElementType type;
};

/// A part of the grid that is sampled into a file of its own.
struct View {
  std::string name;
  std::vector<OutputArray> arrays;
  /// For each array, since they may be staggered differently.
  std::vector<Lattice> cells;
  /// The axes that are held at one index.
  AxisFlags is_plane{};
  /// The steps or the time between samples. The other is 0.
  Index every = 1;
  double time = 0;
  bool averages = false;
};

struct OutputOptions {
  fs::path directory;
  /// What snapshots hold: the program's first quantities, in their order.
  std::vector<OutputArray> snapshot_arrays;
  std::vector<View> views;
  /// Of the grid's coordinates, where it has them from a file.
  std::array<std::string, max_axes> units;
  /// The level of gzip; 0 for none.
  int compression = 0;
  /// 0: the last step only.
  Index snapshot_every = 0;
  Index diagnostics_every = 100;
  /// Where one of these is not 0, it takes the place of the number of steps above, which is then 0.
  double snapshot_time = 0;
  double diagnostics_time = 0;
  /// At most one of these is not 0.
  Index checkpoint_every = 0;
  double checkpoint_seconds = 0;

  [[nodiscard]] bool has_checkpoints() const { return checkpoint_every > 0 || checkpoint_seconds > 0; }
  [[nodiscard]] bool has_snapshots() const { return !snapshot_arrays.empty(); }
  [[nodiscard]] Names view_names() const {
    Names names;
    for (const View& view : views) names.push_back(view.name);
    return names;
  }
};

/// A case that has passed every check that does not depend on the machine.
struct Case {
  std::string name;
  /// As run: overrides are applied.
  std::string text;
  Program program;
  std::vector<InputArray> inputs;
  GivenArrays arrays;
  /// The parameters that are one number, and not a list.
  std::map<std::string, double> parameters;
  /// The names of the components, for each field and derived value that has any.
  std::map<std::string, Names> components;
  Names derived;
  /// All that the case reads: arrays, tables and included files.
  std::vector<fs::path> files;
  /// By the keys that name their files.
  std::map<std::string, Bits> table_checksums;
  /// Where the step adapts, this is what stands for it before step 0.
  double dt = 1;
  ClockOrigin clock_origin;
  Index steps = 0;
  /// The time at which a run ends, if the step adapts. `steps` is then only a limit.
  std::optional<double> end;
  /// The number of steps depends on `dt` or on a parameter.
  bool has_parametric_steps = false;
  OutputOptions output;
  Names warnings;
  /// What the analysis of stability found, or why there was none.
  std::string stability;
};

/// The coordinates that a file has along an axis.
struct AxisSpan {
  double first = 0;
  /// On average; negative if they fall.
  double spacing = 1;
  bool is_even = true;
  std::string units;
};

/// An input array, once its selection is made.
struct ArrayShape {
  struct Axis {
    ArrayAxis axis;
    std::optional<AxisSpan> span;
  };

  std::string dataset;
  std::vector<Index> shape;
  /// Those that become x, y and z.
  std::array<Axis, max_axes> axes;
  /// By which each of the file's axes can be selected, in array order.
  Names words;
  /// The files that it is read from.
  std::vector<fs::path> sources;
  /// Its values are whole numbers from 0 to 255.
  bool holds_bytes = false;
};

/// How a case reaches its files. All throw `InputError`.
struct FileReaders {
  std::function<ArrayShape(const ArrayName&)> shape;
  std::function<NumberTable(const ArrayName&, Index most_values)> table;
  /// Of a box of the grid, in C order.
  std::function<std::vector<double>(const InputArray&, const Box&)> values;
};

/// The file's text. Throws `InputError`.
std::string read_case_file(const fs::path& path);

/// Throws `InputError`, with the file, the line and a caret.
Case load_case(const GivenCase& given, const FileReaders& readers);

}  // namespace halocline
