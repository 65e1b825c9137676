#pragma once

#include "io/probe_file.hpp"
#include "solver/executor.hpp"
#include "solver/timetable.hpp"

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

  /// Returns when the steps are done. The fields may then be looked at only if `will_look`.
  void advance(Index steps, bool will_look = true);

  /// Probes' samples wait on the device until there is no room for more, or until `deliver_samples`. They
  /// then go to this, on every rank; only the root's have values.
  std::function<void(const std::vector<ProbeRows>&)> on_samples;
  void deliver_samples();

  Measurement measure();

  /// The assigned fields that hold a NaN or an infinity.
  Names non_finite_fields();

  /// Makes one of the program's quantities ready for `read`, until the next collective call.
  void show(std::size_t quantity) { executor_.observe(plan_.quantities[quantity], step_); }

  /// Its cells in a part of this rank's block, packed, until the next call. At most `io_piece_bytes`.
  std::byte* read(std::size_t quantity, const Box& box) {
    return executor_.box_out(problem_.program.quantities[quantity].version, box);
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
  void sample();

  const Case& problem_;
  Timetable timetable_;
  Machine& machine_;
  std::unique_ptr<Backend> backend_;
  Plan plan_;
  Executor executor_;
  Index step_ = 0;
  /// The rows of each probe so far.
  std::vector<Index> delivered_;
  double seconds_compiling_ = 0;
};

}  // namespace halocline
