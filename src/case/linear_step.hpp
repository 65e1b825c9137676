#pragma once

#include "case/amplification.hpp"

namespace halocline {

/// A step as a linear map of the assigned fields, away from the faces. Forcing terms do not matter.
class LinearStep {
 public:
  /// The program must outlive it.
  explicit LinearStep(const Program& program);

  /// Why the step is no such map, or is too large to analyse; empty if it is one.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  /// The **factors** are the weights that vary with a coefficient, the place or the time. They are in this
  /// graph, and read nothing at an offset.
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const std::vector<NodeId>& factors() const { return factors_; }

  /// With each factor frozen at a value; nothing if a weight is then not finite.
  [[nodiscard]] std::optional<Amplification> frozen(const std::vector<double>& values) const;

 private:
  void find_factors(NodeId root);

  const Program& program_;
  Graph graph_;
  std::vector<Result> results_;
  std::vector<Carry> state_;
  std::vector<NodeId> factors_;
  std::string obstacle_;
};

}  // namespace halocline
