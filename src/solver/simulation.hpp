#pragma once

#include "solver/executor.hpp"

namespace halocline {

/// Collective: the root reads the file, and every rank checks the case. Throws `SharedError`.
Case open_case(const Communicator& communicator, const fs::path& path, const Names& overrides);
Case open_case(const Communicator& communicator, const CaseSource& source);

struct Measurement {
  std::vector<double> diagnostics;
  bool stop_holds = false;
};

/// A case on a machine, from its initial values on. All calls but the accessors and `read` are collective.
class Simulation {
 public:
  /// Plans, allocates, compiles, and makes the initial values. The case and the machine must outlive it.
  Simulation(const Case& problem, Machine& machine, const SolverOptions& options);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() = default;

  /// Returns when the steps are done. `measure` may follow only if `will_measure`.
  void advance(Index steps, bool will_measure = true);

  Measurement measure();

  /// The assigned fields that hold a NaN or an infinity.
  Names non_finite_fields();

  /// A field's cells in a part of this rank's block, packed, until the next call. At most `io_piece_bytes`.
  std::byte* read(int field, const Box& box) {
    return executor_.box_out(problem_.program.fields[field].current, box);
  }

  [[nodiscard]] Index step() const { return step_; }
  [[nodiscard]] Box block() const { return plan_.partition.block(machine_.communicator.rank()); }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::string_view backend_name() const { return backend_->name(); }
  [[nodiscard]] Index device_bytes() const { return executor_.bytes(); }
  [[nodiscard]] double seconds_compiling() const { return seconds_compiling_; }

 private:
  Simulation(const Case& problem, Machine& machine, const SolverOptions& options, const Partition& partition);
  void load_inputs();

  const Case& problem_;
  Machine& machine_;
  std::unique_ptr<Backend> backend_;
  Plan plan_;
  Executor executor_;
  Index step_ = 0;
  double seconds_compiling_ = 0;
};

}  // namespace halocline
