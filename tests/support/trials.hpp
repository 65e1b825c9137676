#pragma once

#include "ir/limits.hpp"
#include "tests/support/cases.hpp"

namespace halocline::test {

using OpenMachine = std::function<Machine(const Communicator&)>;

OpenMachine real(BackendKind backend, TransportKind transport = TransportKind::Mpi, int threads = 1);

/// Runs cases on the first few of the launched ranks, and compares them with the reference evaluator. A check
/// that needs more ranks than there are does nothing.
class Trials {
 public:
  explicit Trials(OpenMachine open) : open_(std::move(open)) {}
  /// Runs nothing, and checks the depths and tiles of the plans for an H100, on any number of ranks.
  static Trials only_planning() { return Trials(nullptr); }

  /// The rank counts up to 8 that the launch allows.
  [[nodiscard]] std::vector<int> rank_counts() const;

  /// Whether this rank runs the reference evaluator: it is the root, and does not only plan.
  [[nodiscard]] bool has_outcomes() const { return open_ && world_.is_root(); }
  /// Returns what the reference evaluator gives, there.
  const Outcome& set_case(const std::string& text);
  void set_case(Case problem, Outcome expected);

  void check(int ranks, const SolverOptions& options);
  /// Each depth up to `most` that the case allows must really run. A GPU may refuse those past
  /// `least_on_gpu`.
  void check_every_depth(int ranks, int most, SolverOptions options = {}, int least_on_gpu = limits::depth);
  /// The depth must really run, and on a GPU the scheme of the tile too.
  void check_tile(int ranks, SolverOptions options, const std::string& tile);

 private:
  struct Ran {
    int depth = 0;
    Names tiles;
    bool is_on_gpu = false;
  };

  /// The same on all ranks; nothing if there are too few.
  std::optional<Ran> compare(int ranks, const SolverOptions& options);
  [[nodiscard]] Ran planned(int ranks, const SolverOptions& options, BackendKind kind) const;

  OpenMachine open_;
  Communicator world_ = Communicator::world();
  std::map<int, std::unique_ptr<Machine>> machines_;
  Case problem_;
  Outcome expected_;
  int compared_ = 0;
};

}  // namespace halocline::test
