#pragma once

#include "ir/grid.hpp"

namespace halocline {

enum class FaceMean : std::uint8_t { Harmonic, Arithmetic };

/// Central differences of any expression, accurate to the even `order`. Cells at the same distance are
/// combined first, so a mirrored field gives an exactly mirrored result.
struct Differences {
  Graph& graph;
  const Grid& grid;
  int order = 2;

  [[nodiscard]] NodeId first(NodeId value, int axis) const;

  /// The first derivative half a cell above or below.
  [[nodiscard]] NodeId staggered(NodeId value, int axis, bool above) const;

  /// The sum of the second derivatives along `axes`.
  [[nodiscard]] NodeId second(NodeId value, const std::vector<int>& axes) const;

  /// Of second order at any `order`. What leaves one cell enters the next with the same bits.
  [[nodiscard]] NodeId div_grad(NodeId conductivity, NodeId value, FaceMean mean) const;

  /// `velocity` times the first-order difference on the side that it comes from.
  [[nodiscard]] NodeId upwind(NodeId velocity, NodeId value, int axis) const;

 private:
  [[nodiscard]] NodeId over_spacing(double weight, int axis) const;
  [[nodiscard]] NodeId over_spacing_squared(int axis) const;
};

}  // namespace halocline
