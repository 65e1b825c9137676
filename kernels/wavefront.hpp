#pragma once

#include "kernels/upright.hpp"
#include "schedule/round.hpp"

namespace halocline {

/// The planes of a value that a streaming kernel holds.
struct Window {
  /// On turn z, plane z - lag is loaded or computed.
  int lag = 0;
  /// That plane and the older ones that are still to be read.
  int planes = 1;
};

/// A pass as a pipeline along z: each task trails what it reads by its reach.
struct Wavefront {
  /// For each value of the pass.
  IdVector<ValueId, Window> windows;
  int longest_lag = 0;
  /// For the tasks that make no value, by their stages and steps.
  std::map<std::pair<const Stage*, int>, int> other_lags;

  [[nodiscard]] int lag_of(const Task& task) const {
    return task.writes.empty() ? other_lags.at({task.stage, task.step}) : windows[task.writes[0]].lag;
  }
};

/// If the pipeline `meets_faces` along z, it also holds the planes that boundary rules may mirror.
Wavefront plan_wavefront(const Pass& pass, int dims, bool meets_faces);

}  // namespace halocline
