#pragma once

#include "runtime/machine.hpp"
#include "schedule/plan.hpp"

namespace halocline {

struct StepEstimate {
  Offset split;
  int depth = 1;
  double bytes_per_rank = 0;
  /// For one step, with its share of diagnostics and checks; infinite if a subdomain does not fit in memory.
  double seconds = 0;
  /// The part of those that is halos and reductions, and that no work hides.
  double exposed = 0;
};

/// The machine that a forecast is for.
struct Forecast {
  Target target;
  /// For each rank.
  double memory = 0;
  /// For a device that is not here: these prices stand in for timing the kernels.
  std::optional<CostModel> costs;
  /// So does this, in cells a second for a rank.
  std::optional<double> rate;
};

/// What a step would take on more ranks than are here, from the real plan and the real kernels. Calls are
/// collective: as many of the ranks time a kernel at once as would share the host.
class StepModel {
 public:
  StepModel(Machine& machine, Forecast forecast) : machine_(machine), forecast_(std::move(forecast)) {}

  StepEstimate estimate(const Case& problem, int ranks, Offset split, int depth);
  [[nodiscard]] bool times_kernels() const { return !forecast_.rate && !forecast_.costs; }

 private:
  struct RoundTime {
    double seconds = 0;
    double exposed = 0;
  };

  RoundTime time_of(const Program& program, const Partition& partition, Backend& backend, const Round& round);
  double kernel_seconds(const Program& program, const Partition& partition, Backend& backend,
                        const Round& round, std::size_t pass);

  Machine& machine_;
  Forecast forecast_;
};

}  // namespace halocline
