#pragma once

#include <mpi.h>

#include <map>
#include <memory>

#include "halocline/error.hpp"
#include "halocline/options.hpp"

namespace halocline {

// The caller starts MPI. Calls are collective, with the same arguments on all ranks, unless they are `const`.
// Bad input is thrown on all ranks as a `SharedError`, and changes nothing.

/// A box of cells, in the order x, y, z. An axis that the grid lacks has one cell.
struct Block {
  std::array<std::int64_t, 3> first{};
  std::array<std::int64_t, 3> size{};

  [[nodiscard]] std::int64_t cells() const { return size[0] * size[1] * size[2]; }
};

/// This rank's block of a field, in the solver's own memory.
struct FieldView {
  ArrayOut array;
  /// The CUDA device whose memory it is, or -1 for the host's.
  int device = -1;
  /// While any copy of this lives, the memory is valid, and it shows the field between the solver's calls.
  std::shared_ptr<void> keeper;
};

/// Consecutive samples of one probe.
struct ProbeSamples {
  /// The number of the first, where that of step 0 is 0.
  std::int64_t first = 0;
  std::int64_t points = 0;
  std::vector<double> times;
  /// For each time, a value for each point.
  std::vector<double> values;
};

/// A case that the caller steps. It writes no file unasked, and may go on past the case's last step.
class [[gnu::visibility("default")]] Solver {
 public:
  static Solver from_file(MPI_Comm communicator, const std::filesystem::path& path,
                          const Options& options = {});
  /// The paths in it are relative to the working directory.
  static Solver from_text(MPI_Comm communicator, const std::string& text, const Options& options = {});

  Solver(Solver&& other) noexcept;
  Solver& operator=(Solver&& other) noexcept;
  ~Solver();

  /// Every few hundred steps it checks that the fields are finite.
  void advance(std::int64_t steps);
  /// The same, with pauses about a tenth of a second apart, at which every rank calls `go_on`. If any says
  /// no, all stop and return false. `go_on` must not throw, or use the solver.
  bool advance(std::int64_t steps, const std::function<bool(const Progress&)>& go_on);
  [[nodiscard]] std::int64_t step() const;
  [[nodiscard]] double time() const;
  /// Where the step adapts, this is the last one's length.
  [[nodiscard]] double dt() const;

  /// "f32" or "f64".
  [[nodiscard]] std::string precision() const;
  /// "cuda", "cpu" or "reference".
  [[nodiscard]] std::string backend() const;
  [[nodiscard]] int dimensions() const;
  [[nodiscard]] Block grid() const;
  /// This rank's part of it, which may be empty.
  [[nodiscard]] Block block() const;
  /// Where a field's values of this global index sit, on the axis 0, 1 or 2. With no name, where those
  /// of an unstaggered one do.
  [[nodiscard]] double coordinate(const std::string& field, int axis, std::int64_t index) const;

  /// What can be read. A field with components is here as those, and can be named as a whole too.
  [[nodiscard]] std::vector<std::string> fields() const;
  /// Of this rank's block, in array order, after an axis for the components if the field has any.
  [[nodiscard]] std::vector<std::int64_t> shape(const std::string& field) const;

  /// This rank's block, with x fastest: of a field, of its `NAME[t-1]`, or of a derived value in
  /// `output.fields`.
  std::vector<double> read(const std::string& field);
  /// Each rank gives its own block, which is rounded to the case's precision.
  void write(const std::string& field, const std::vector<double>& values);

  /// The same for arrays of the field's `shape`, in host memory, of any type and with any strides. Reading is
  /// collective only for a derived value.
  void read_array(const std::string& field, const ArrayOut& into);
  void write_array(const std::string& field, const ArrayIn& values);
  /// What is written through it counts from the solver's next call. It is not collective.
  FieldView view(const std::string& field);

  /// The case's parameters that are one number.
  [[nodiscard]] std::map<std::string, double> parameters() const;
  /// The new values hold from this step on, as do `dt` and the other parameters that depend on them.
  void set_parameters(const std::map<std::string, double>& values);

  /// The same on all ranks.
  std::map<std::string, double> diagnostics();
  /// The samples since the last call, by probe, and the same on all ranks. It needs `Options::keeps_probes`.
  std::map<std::string, ProbeSamples> take_probes();
  /// Creates or replaces the file, whole or not at all.
  void write_snapshot(const std::filesystem::path& path);

 private:
  struct State;
  explicit Solver(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// What `halocline run` does: steps a case to its end, and writes all its results. Returns false if it
/// stopped early with a checkpoint.
[[gnu::visibility("default")]] bool run(MPI_Comm communicator, const std::filesystem::path& path,
                                        const Options& options = {}, const RunOptions& run_options = {});

/// The same, but it also says why and where the run stopped.
[[gnu::visibility("default")]] RunOutcome run_file(MPI_Comm communicator, const std::filesystem::path& path,
                                                   const Options& options = {},
                                                   const RunOptions& run_options = {});
/// The same for a case's text, whose paths are relative to the working directory. It is called "case".
[[gnu::visibility("default")]] RunOutcome run_text(MPI_Comm communicator, const std::string& text,
                                                   const Options& options = {},
                                                   const RunOptions& run_options = {});

}  // namespace halocline
