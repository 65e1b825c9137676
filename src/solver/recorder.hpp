#pragma once

#include "io/results/results.hpp"
#include "solver/simulation.hpp"
#include "solver/staging.hpp"
#include "solver/view_sampler.hpp"

namespace halocline {

SnapshotFormat snapshot_format(const Case& problem);

/// Takes a simulation's fields to its results by way of host memory, so that it can go on while they are
/// written. Every call is collective.
class Recorder {
 public:
  /// The last three are as for `Results`.
  Recorder(const Case& problem, Machine& machine, Simulation& simulation, ViewSampler& views,
           const DirectoryClaim& claim, const std::optional<CheckpointHeader>& resumed, bool replaces);

  Results& results() { return results_; }
  void add_snapshot();
  void add_checkpoint();
  /// As `ViewSampler::look`.
  bool add_views() { return views_.look(results_); }
  /// Of values that their files cannot hold; once for each array.
  Names overflow_warnings();

  /// Of a checkpoint, of all that may be waiting before it, and of the views' files. Not collective.
  [[nodiscard]] double bytes_to_stop() const;

 private:
  void add_array(std::size_t array, VersionId version);
  void end_file();

  const Case& problem_;
  Machine& machine_;
  Simulation& simulation_;
  ViewSampler& views_;
  Stretches stretches_;
  Index arrays_recorded_ = 0;
  Staging staging_;
  Results results_;
};

}  // namespace halocline
