#pragma once

#include "frontend/solve_writer.hpp"

namespace halocline {

/// A linear system, with its rows weighted, from a first guess on.
struct LinearSystem {
  /// The operator on a stored correction.
  std::function<Formula(Formula)> apply;
  /// Each row's weight, which the norm of the residual is without.
  Formula weight;
  /// The same, but 0 where a cell is no unknown.
  Formula unknowns;
  /// Some such cells may lie among the unknowns, and not only on pinned faces.
  bool has_holes = false;
  /// For a system that may be singular: 1 over the sum of those weights if it is, and otherwise 0.
  std::optional<Formula> over_weights;
  /// The sum of squares that the residual must get down to.
  Formula target;
  Index most_iterations = 0;
};

/// The scalar in which the methods leave the sum of the residual's squares.
inline constexpr const char* residual_squares = "residual";

// Both are preconditioned by the multigrid cycle. They take a stored guess and the formula of its residual,
// and return the solution.

Formula write_conjugate_gradients(SolveWriter& writer, const LinearSystem& system, Formula guess,
                                  Formula residual);
/// `emphasis` scales each row in the inner products.
Formula write_bicgstab(SolveWriter& writer, const LinearSystem& system, Formula guess, Formula residual,
                       Formula noise, Formula emphasis);

}  // namespace halocline
