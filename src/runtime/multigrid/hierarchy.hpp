#pragma once

#include "runtime/multigrid/graph_cycle.hpp"

namespace halocline {

/// This rank's share of the multigrid levels of one solve, and the commands that work on them.
class Hierarchy {
 public:
  Hierarchy(const Solve& solve, int dims, const Partition& partition, Machine& machine, Backend& backend,
            HaloExchange& exchange)
      : solve_(solve),
        dims_(dims),
        partition_(partition),
        machine_(machine),
        backend_(backend),
        exchange_(exchange) {}

  /// The `part` of the `Mark::Build` that it was last built for.
  int built_for = Control::varying;

  /// Collective. Makes the levels that suit links of these strengths, unless it has them, and drops any
  /// aggregates. Returns whether that has ended all earlier commands.
  [[nodiscard]] bool shape(const std::array<double, max_axes>& strengths);

  /// Whether coarse levels that follow the links, and not the grid, might do better.
  [[nodiscard]] bool can_aggregate() const;
  [[nodiscard]] bool has_aggregates() const { return aggregates_ != nullptr; }
  /// Collective. Cycles use such levels from now on, or the grids again. Both end all earlier commands.
  void make_aggregates();
  void drop_aggregates();

  /// For a pass that is `Mark::Feed`, `Mark::Coarsen` or `Mark::Cycle`, with its arrays. `squares` is the
  /// cycle's scalar on the device.
  void write_commands(const Control& control, std::span<const ArrayView> arrays, const double* squares,
                      CommandList& commands);

  [[nodiscard]] Index bytes() const;

 private:
  struct Level {
    LevelGrid grid;
    LevelTransfers transfers;
    Layout layout;
    Memory memory = no_memory();
    multigrid::Level cells{};
    /// The first has the correction, and the second is spare.
    std::array<float*, 2> corrections{};
  };

  [[nodiscard]] bool is_symmetric() const { return solve_.method == KrylovMethod::ConjugateGradients; }
  Level make_level(std::span<const LevelGrid> from_this_on);
  [[nodiscard]] std::vector<float*> coefficients(const Level& level) const;

  /// For the cells that this rank has of the ranges.
  [[nodiscard]] multigrid::Job job_on(std::size_t level, multigrid::Work work,
                                      const PartRanges& ranges) const;
  void use_outer(multigrid::Job& job, const ArrayView& array) const;
  void add(const multigrid::Job& job) { commands_->add(job); }
  void transfer(const Level& level, const HaloPlan& plan, const std::vector<float*>& arrays) {
    commands_->transfer(level.layout, plan, arrays);
  }

  void feed(int part, const ArrayView& array);
  void coarsen();
  /// From the first correction into the second. The two then change places.
  multigrid::Job sweep(std::size_t level, multigrid::Work work, float weight);
  void smooth(std::size_t level, std::span<const float> weights);
  /// Improves a level's correction by the coarser ones.
  void correct(std::size_t level);
  void cycle(const ArrayView& residual, const ArrayView& correction, const double* squares);

  const Solve& solve_;
  int dims_;
  const Partition& partition_;
  Machine& machine_;
  Backend& backend_;
  HaloExchange& exchange_;
  std::vector<Level> levels_;
  std::unique_ptr<GraphCycle> aggregates_;
  /// Only while a list is written.
  LevelCommands* commands_ = nullptr;
};

}  // namespace halocline
