#pragma once

#include "frontend/draft.hpp"

namespace halocline {

/// Adds a warning for each table that a boundary value reads beyond its ends, up to this step. It looks only
/// at the grid's corners, and at some of the steps.
void warn_of_short_tables(Draft& draft, double last_step);

}  // namespace halocline
