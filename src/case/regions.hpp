#pragma once

#include "case/constants.hpp"
#include "core/region.hpp"

namespace halocline {

/// From a field's `region`, which may be absent.
Region read_region(const Entry& entry, const Grid& grid, Constants& constants);

}  // namespace halocline
