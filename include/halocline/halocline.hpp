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
  [[nodiscard]] std::int64_t step() const;
  [[nodiscard]] double time() const;

  [[nodiscard]] Block grid() const;
  /// This rank's part of it, which may be empty.
  [[nodiscard]] Block block() const;
  /// Where a field's values of this global index sit, on the axis 0, 1 or 2.
  [[nodiscard]] double coordinate(const std::string& field, int axis, std::int64_t index) const;

  /// This rank's block, with x fastest: of a field, of its `NAME[t-1]`, or of a derived value in
  /// `output.fields`.
  std::vector<double> read(const std::string& field);
  /// Each rank gives its own block, which is rounded to the case's precision.
  void write(const std::string& field, const std::vector<double>& values);

  /// The same on all ranks.
  std::map<std::string, double> diagnostics();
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

}  // namespace halocline
