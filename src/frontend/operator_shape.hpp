#pragma once

#include "ir/formula.hpp"
#include "ir/program.hpp"

namespace halocline {

/// A linear operator on one field: what multiplies the field at each offset, in f64.
struct Stencil {
  FieldId field;
  /// Of its values, in steps after the step's start.
  double time = 0;
  std::map<Offset, NodeId> factors;
};

/// What a multigrid cycle takes in an operator's place: a cell is tied to each of its nearest neighbours by a
/// link, and to 0 by its mass and by walls. None of those is negative. For most operators of second
/// order it is the operator itself, but for the sign. All nodes are in f64.
struct OperatorShape {
  /// The grid without the layers that are pinned.
  Box unknowns;
  /// For each axis, a cell's links. At the ends of `unknowns` they are walls, unless the axis wraps.
  std::vector<NodeId> below;
  std::vector<NodeId> above;
  NodeId mass = no_node;
  /// The mass and the walls together. If that is 0 everywhere, a constant can be added to any solution.
  NodeId anchor = no_node;
  bool may_be_singular = true;
  /// Scales each row. A point on a face that mirrors has half a cell, and so half the weight.
  NodeId weight = no_node;
  /// The rule sets this cell, and the equation does not.
  NodeId is_pinned = no_node;
  /// The equation has a term in this cell's row, and it is not pinned.
  NodeId is_tied = no_node;
  /// That may differ from cell to cell.
  bool has_holes = false;
  /// As in `Solve`.
  bool has_lopsided_wall = false;
  /// Surely so, with the weights.
  bool is_symmetric = false;
};

OperatorShape shape_of(Program& program, const Stencil& stencil);

}  // namespace halocline
