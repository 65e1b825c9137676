#pragma once

#include "schedule/round.hpp"
#include "transforms/sharing.hpp"

namespace halocline {

/// The stages of one program cut into parts, so that shared values are computed once.
class SharedValues {
 public:
  /// The parts' nodes go into `graph`, which is a copy of the program's.
  SharedValues(Graph& graph, const Program& program, SharingPrices prices)
      : graph_(graph), program_(program), prices_(prices) {}

  /// Empty if the stage stays whole.
  const std::vector<StagePart>& parts_of(const Stage& stage);

  /// The pass with a task for each part. Its arrays and its halos are the same.
  Pass expanded(const Pass& pass);

 private:
  Graph& graph_;
  const Program& program_;
  SharingPrices prices_;
  std::map<const Stage*, std::vector<StagePart>> parts_;
};

}  // namespace halocline
