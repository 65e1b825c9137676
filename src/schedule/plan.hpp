#pragma once

#include <set>

#include "case/case.hpp"
#include "core/layout.hpp"
#include "decomposition/partition.hpp"
#include "schedule/estimate.hpp"
#include "schedule/lists.hpp"

namespace halocline {

struct BufferCount {
  /// The most buffers in use at once, and the most after the setup.
  Index most = 0;
  Index running = 0;
};

/// How a case is cut up in space and in time. All ranks make the same plan.
struct Plan {
  Partition partition;
  /// The most steps in a pass.
  int depth = 1;
  /// Nanoseconds, as the back end estimates them.
  double step_cost = 0;
  Round setup;
  Round measure;
  Round finite_check;
  /// The reductions for an adaptive step.
  Round step_size;
  /// A round for each of the program's probes and quantities.
  std::vector<Round> probes;
  std::vector<Round> quantities;
  std::optional<Round> closing_step;
  /// The probes that the `stepping` rounds sample.
  std::vector<const Probe*> probes_in_kernels;
  /// The round of k steps is at k - 1, up to `depth`.
  std::vector<Round> stepping;
  /// The lengths of the rounds that the case's timetable calls for, which are compiled before the run.
  std::set<int> lengths;
  /// The widest halo of any pass.
  Extent halo;
  std::map<Region, BufferCount> buffer_counts;
  /// The arrays of bytes, which come on top.
  Index masks = 0;
  /// For the largest subdomain: arrays, messages and working memory.
  double bytes_per_rank = 0;

  /// The rounds that the run is expected to need.
  [[nodiscard]] std::vector<const Round*> rounds() const;
  /// Overrules the planner on whether interiors are computed while halos travel.
  void set_overlap(bool overlaps);
  /// The length of the next round, when some steps are left before a stop. `only_compiled` keeps to
  /// `lengths`, which must then include 1.
  [[nodiscard]] int next_round_steps(Index remaining, bool only_compiled) const;
  /// The most buffers of the whole grid in use at once.
  [[nodiscard]] Index buffers() const;
  /// "3 arrays and 1 mask"
  [[nodiscard]] std::string arrays_text() const;
  /// All arrays lie alike, so that a kernel works out one position for them all.
  [[nodiscard]] Layout layout(int rank, Precision precision) const;
};

/// Throws `InputError` if `wanted` does not fit the ranks.
Partition partition_for(const Program& program, int ranks, Offset wanted, const Network& network = {});

/// With `most_depth` 0 the depth is the fastest by the back end's estimates; otherwise it is the deepest that
/// the back end can run, up to that. It is lowered to fit `memory`, and then stages are parted so that
/// they update in place and nothing is hoisted, but even that may need more.
Plan make_plan(const Case& problem, const Partition& partition, Estimator& backend, int most_depth,
               double memory, const Network& network = {});

}  // namespace halocline
