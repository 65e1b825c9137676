// Tables that are keyed by faces and axes, as `boundary`, `region` and `pad` are.
#pragma once

#include "case/entry.hpp"
#include "ir/boundary.hpp"

namespace halocline {

/// Adds "x", "x_min", "x_max" and so on, for a grid of `dims` axes.
Names with_face_keys(Names keys, int dims);

/// The face's own entry, or else that of its axis, which may be absent too.
Entry entry_for_face(const Entry& table, Side side);

}  // namespace halocline
