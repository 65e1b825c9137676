// Boundary rules that need more than a ghost's image: polynomials, and values that read fields. They are
// written into the stages that read beyond their faces, so no back end knows them.
#pragma once

#include "frontend/draft.hpp"

namespace halocline {

/// Gives the field its rule on one face. Throws `ExpressionError` without a span.
void set_face(Draft& draft, FieldId field, Side side, const Rule& rule);

/// The same rules for `correction`, with 0 for their values. Throws `ExpressionError` if one is not linear.
void copy_walls_without_values(Draft& draft, FieldId field, FieldId correction, const Span& solve);

/// The coefficients that the field's rules read.
std::set<FieldId> read_by_walls(const Draft& draft, FieldId field);

/// How a stage sees the fields.
struct WallView {
  /// The version of each coefficient.
  const IdVector<FieldId, VersionId>& now;
  /// The time that coefficients' rules see.
  double time = 0;
  /// On these axes it is also computed at the first ghosts, as a probe is.
  Offset overhang;
};

/// `root`, with each read that may cross such a wall made a choice by the cell's index.
NodeId with_walls(Draft& draft, NodeId root, const WallView& view);

}  // namespace halocline
