#pragma once

#include <span>
#include <string>

#include "core/box.hpp"

namespace halocline::plot {

/// None of the two or more is a quarter of a cell from where even spacing would put it.
bool is_even(std::span<const double> coordinates);

/// Refuses a `--slice` that is more than half a cell beyond `least` or `most`, the ends of `count` cells.
void check_within(double at, double least, double most, Index count, const std::string& array,
                  const std::string& axis);

/// The index of the coordinate that is nearest to a `--slice`, which is checked likewise.
Index nearest_cell(std::span<const double> coordinates, double at, const std::string& array,
                   const std::string& axis);

}  // namespace halocline::plot
