#pragma once

#include <cstdint>

#include "core/box.hpp"
#include "ir/ids.hpp"

namespace halocline {

/// What a stage of `StageKind::Control` does. Its first result has the mark. The nodes of its results are
/// its operands, in the order given here.
///
/// A loop is `Loop`, a head, `Until`, a tail, `Again` and `Leave`. A multigrid hierarchy is made by `Build`,
/// `Strengths`, a `Feed` for each of its arrays, and `Coarsen`, with the stages that they need in between.
enum class Mark : std::uint8_t {
  // The host acts on these.
  Loop,
  /// A condition, and the most times that the tail may run: either ends the loop. The condition is a scalar
  /// or a number. Then comes a scalar in which a device may count. A Krylov method adds two more: the scalar
  /// that starts it afresh when it is 0, and the square of its residual over its tolerance.
  Until,
  /// Goes back to the head. Each version among its results takes over the buffer that its node loads.
  Again,
  /// Where `Until` leads when the loop ends. It hands buffers over as `Again` does, as the head last had
  /// them.
  Leave,
  /// Goes on after `Coarsen`, if the hierarchy was last built for the same `part`, and that is not `varying`.
  Build,
  /// The sum of the links along each axis, which decides the order in which axes are coarsened.
  Strengths,
  /// Ends a solve: whether it converged, its residual, and whether it began with finite values.
  Verdict,

  // These queue work.
  /// Copies a version into the finest level. `part` is a `FedArray`.
  Feed,
  Coarsen,
  /// The sum of the squares of a residual, and then the residual, whose result is the correction.
  Cycle
};

constexpr bool is_for_the_host(Mark mark) { return mark < Mark::Feed; }

/// Each cell's link to the one above it, to the one below, and its mass. The number of an axis is added to
/// the first two.
enum FedArray : std::uint8_t { fed_above = 0, fed_below = max_axes, fed_masses = 2 * max_axes };

struct Control {
  static constexpr int varying = -1;

  Mark mark = Mark::Loop;
  SolveId solve;
  int part = 0;

  friend auto operator<=>(const Control&, const Control&) = default;
};

/// For a field that the model solves for.
struct SolverSettings {
  double tolerance = 1e-8;
  Index most_iterations = 200;
  /// The iterations of the last solve. Its residual is the next scalar.
  ScalarId outcome;
  /// 1 once a solve with an operator that never changes has needed aggregates.
  ScalarId needs_aggregates;
};

enum class KrylovMethod : std::uint8_t { ConjugateGradients, Bicgstab };

/// An operator that is solved for, and so has a multigrid hierarchy.
struct Solve {
  FieldId field;
  KrylovMethod method = KrylovMethod::ConjugateGradients;
  /// The grid without the layers that are pinned.
  Box unknowns;
  /// The hierarchy is built for each solve, or whenever an adaptive step changes.
  bool varies = false;
  bool follows_dt = false;
  /// Some cells may be tied to nothing, and so cut others off.
  bool has_holes = false;
  /// The field is mirrored about its outermost cell at some face, and its coefficients are not.
  bool has_lopsided_wall = false;
  /// The axes along which the operator changes only near the faces.
  AxisFlags is_uniform{true, true, true};

  [[nodiscard]] bool has_uneven_coefficients() const { return is_uniform != AxisFlags{true, true, true}; }
};

}  // namespace halocline
