#pragma once

#include "ir/boundary.hpp"
#include "ir/formula.hpp"

namespace halocline {

/// The polynomial through a rule's condition, if it has one, and the cells nearest to its face. Layers count
/// inwards from the outermost, which is 0, so ghosts have negative ones.
struct WallPolynomial {
  const Grid& grid;
  Side side;
  bool is_staggered = false;
  Rule rule;

  /// How many layers it reads.
  [[nodiscard]] Index depth() const;
  [[nodiscard]] Formula ghost(Graph& graph, Index layer, const std::function<Formula(Index)>& at_layer) const;
};

}  // namespace halocline
