#pragma once

#include "io/results.hpp"
#include "solver/simulation.hpp"
#include "solver/staging.hpp"

namespace halocline {

/// Collective: a rank's block in pieces for a file, with empty ones so that all ranks have as many.
std::vector<Box> agreed_pieces(const Communicator& communicator, const Box& block, Precision precision);

SnapshotFormat snapshot_format(const Case& problem);
StateFormat state_format(const Program& program, const Simulation& simulation);

/// Takes a simulation's fields to its results by way of host memory, so that it can go on while they are
/// written. Every call is collective.
class Recorder {
 public:
  /// The last two are as for `Results`.
  Recorder(const Case& problem, Machine& machine, Simulation& simulation, const fs::path& directory,
           const std::optional<CheckpointHeader>& resumed, bool replaces);

  Results& results() { return results_; }
  void add_snapshot();
  void add_checkpoint();

  /// A cautious guess at the time for a checkpoint and for all that may be waiting before it. Not collective.
  [[nodiscard]] double seconds_to_stop() const;

 private:
  void add_array(std::size_t array, VersionId version);
  void end_file();

  const Case& problem_;
  Machine& machine_;
  Simulation& simulation_;
  std::vector<Box> pieces_;
  double bytes_recorded_ = 0;
  Staging staging_;
  Results results_;
};

}  // namespace halocline
