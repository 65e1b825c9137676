#pragma once

#include <optional>
#include <string>

#include "ir/grid.hpp"
#include "math/fold.hpp"

namespace halocline {

/// One of the grid's faces.
struct Side {
  int axis = 0;
  bool high = false;
};

/// "x_min" and so on.
std::string name_of(Side side);

/// The face that `index` lies beyond, if it is outside an axis that does not wrap.
std::optional<Side> side_beyond(const Domain& domain, int axis, Index index);

enum class RuleKind : std::uint8_t {
  Periodic,
  Reflect,
  Mirror,
  Nearest,
  Fixed,
  Extrapolate,
  Constant,
  Dirichlet,
  Neumann,
  Robin
};

/// A boundary rule as a case states it. The values are expressions on the face: one, or a, b and c.
struct Rule {
  RuleKind kind = RuleKind::Nearest;
  std::array<NodeId, 3> values{no_node, no_node, no_node};
  /// It is the grid's, and not the field's own.
  bool is_inherited = false;
  /// If not 0, ghosts come from a polynomial of this accuracy, and not from their images.
  int order = 0;

  /// The one that a ghost is linear in: the only value, or Robin's c.
  NodeId& right_side() { return values[kind == RuleKind::Robin ? 2 : 0]; }
};

/// What a rule means for one field on one face. In its expressions, the step is the time of the values.
struct Face {
  Fold fold;
  /// A cell beyond the face, from `Op::Image` and `Op::Distance`. None if the face wraps, or has no rule yet.
  NodeId ghost = no_node;
  /// The rule gives the value or the slope on the face.
  bool is_condition = false;
  /// The outermost layer keeps its values.
  bool keeps = false;
  /// The outermost layer is set to `pin` where `pin_condition` holds.
  NodeId pin = no_node;
  NodeId pin_condition = no_node;
  /// The accuracy of a condition or of an extrapolation; otherwise 0.
  int order = 0;
  /// The rule reads the field, which has no value on the face.
  bool lags = false;
  /// The stages hold the true ghosts, and `ghost` only comes close.
  bool is_polynomial = false;
};

struct Boundary {
  std::array<std::array<Face, 2>, max_axes> faces;

  Face& operator[](Side side) { return faces[side.axis][side.high ? 1 : 0]; }
  const Face& operator[](Side side) const { return faces[side.axis][side.high ? 1 : 0]; }
};

/// The faces of a grid with `dims` axes, in the order in which they are extended.
std::vector<Side> sides(int dims);

/// `index` moved to the nearest cell of the axis.
NodeId clamped_index(Graph& graph, const Domain& domain, int axis, NodeId index);

/// Whether the cell is on one of the outermost `layers` at a face.
NodeId near_face(Graph& graph, const Domain& domain, Side side, Index layers);

/// The same at any face.
NodeId near_faces(Graph& graph, const Domain& domain, const Extent& layers);

Face make_face(Graph& graph, const Grid& grid, Precision precision, Side side, const Rule& rule,
               bool staggered);

/// A ghost at a corner lies beyond an earlier axis too, where the rule's values are those of the nearest
/// cell. This gives `ghost` with them continued from the nearest three.
NodeId continued_at_corners(Graph& graph, const Domain& domain, Side side, NodeId ghost);

/// `ghost` less what a read at this offset from a cell of the grid cannot need.
NodeId for_read_at(Graph& graph, const Domain& domain, NodeId ghost, Offset offset);

/// `value`, except on pinned layers: those get their rule's value `time` steps on, or stay as `kept`.
NodeId with_pins(Graph& graph, const Grid& grid, const Boundary& boundary, NodeId value, NodeId kept,
                 double time);

/// Whether `with_pins` overrules the value of the cell.
NodeId is_pinned(Graph& graph, const Grid& grid, const Boundary& boundary, double time);

/// A face without a rule that a read at `offset` crosses from some cell, folds included.
std::optional<Side> unruled_side(const Domain& domain, const Boundary& boundary, Offset offset);

}  // namespace halocline
