#pragma once

#include "runtime/multigrid/graph_levels.hpp"
#include "runtime/multigrid/level_commands.hpp"

namespace halocline {

/// Levels of aggregates in the device's memory, and their part of a cycle.
class GraphCycle {
 public:
  /// It makes room for its exchanges, which ends all earlier commands.
  GraphCycle(const std::vector<GraphLevel>& levels, bool is_symmetric, Device& device,
             HaloExchange& exchange);

  /// Adds to the finest level's correction what these levels make of its residual.
  void correct(const float* residual, float* correction, LevelCommands& commands) const {
    correct(0, residual, correction, commands);
  }

  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  /// A `NodeFetch`.
  struct Fetch {
    HaloPlan plan;
    multigrid::Job picking;
    Layout layout;
    int first_sent = 0;

    void write(float* array, LevelCommands& commands) const;
  };

  /// The jobs lack only their vectors.
  struct Level {
    multigrid::Job summing;
    multigrid::Job picking;
    multigrid::Job sweeping;
    multigrid::Job adding;
    Fetch sums;
    Fetch halo;
    Fetch parents;
    std::array<float*, 2> corrections{};
    int visits = 1;
  };

  template <class Value>
  Value* keep(const std::vector<Value>& values);
  float* zeros(Index count);
  Fetch keep(const NodeFetch& fetch, HaloExchange& exchange);
  void correct(std::size_t number, const float* residual, float* finer_correction,
               LevelCommands& commands) const;

  bool is_symmetric_;
  Device& device_;
  std::vector<Memory> memory_;
  Index bytes_ = 0;
  std::vector<Level> levels_;
};

}  // namespace halocline
