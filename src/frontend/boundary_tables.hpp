#pragma once

#include "frontend/draft.hpp"

namespace halocline {

/// Of boundary values that read a table beyond its ends, up to this step.
void warn_of_short_tables(Draft& draft, double last_step);

}  // namespace halocline
