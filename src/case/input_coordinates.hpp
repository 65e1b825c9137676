#pragma once

#include "case/case.hpp"
#include "ir/grid.hpp"

namespace halocline {

/// Where an input's own axes disagree with the grid that it is laid on. Each warning has the cure.
Names coordinate_warnings(const ArrayShape& array, const std::string& file, const Fit& fit, const Grid& grid,
                          const std::string& field);

}  // namespace halocline
