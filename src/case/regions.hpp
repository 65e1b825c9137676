#pragma once

#include "case/constants.hpp"

namespace halocline {

/// A field's `region`: how many layers it has at each face.
Extent read_region(const Entry& entry, const Grid& grid, Constants& constants);

}  // namespace halocline
