#pragma once

#include <span>

#include "core/layout.hpp"
#include "ir/program.hpp"

namespace halocline {

// The reference evaluator: what a program means, with no regard for speed. Every other back end must give
// the same bits.

/// The value of an expression of scalars and the step.
double evaluate_scalar(const Graph& graph, NodeId node, double step, std::span<const double> scalars);

/// Fills a row with what a node of `Op::Load` reads at each cell.
using LoadRow = std::function<void(const Node& load, std::span<double> row)>;

/// For each root, its value at each of the cells.
std::vector<std::vector<double>> evaluate_at(const Graph& graph, const std::vector<NodeId>& roots,
                                             std::span<const Offset> cells, double step,
                                             std::span<const double> scalars, const LoadRow& load = {});

struct StageData {
  /// For each input, its parts. They hold the box grown by the stage's reach, but for cells that are 0.
  std::vector<std::vector<ArrayView>> reads;
  /// For each result, one or the other.
  std::vector<ArrayView> writes;
  std::span<Accumulator> accumulators;
  double step = 0;
  std::span<const double> scalars;
};

/// For a stage that stores or reduces.
void evaluate_stage(const Program& program, const Stage& stage, const Box& box, const StageData& data);

/// For a stage that samples: one value for each cell.
void evaluate_samples(const Program& program, const Stage& stage, std::span<const Offset> cells,
                      const StageData& data, double* values);

}  // namespace halocline
