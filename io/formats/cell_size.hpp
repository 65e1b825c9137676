#pragma once

#include "io/formats/section.hpp"

namespace halocline {

/// The straight line through an axis's coordinates, and whether they lie on it.
std::pair<Ramp, bool> fitted_ramp(Section scale);

/// For each axis of the array, the size of its cells, where the file gives one: in a TIFF's description, as
/// even coordinates, or as `element_size_um`.
std::vector<std::optional<Ramp>> cell_sizes(const ArrayFile& file, const ArrayInfo& array);

/// A unit of length or of time.
struct Unit {
  /// "um", "s".
  std::string_view symbol;
  /// In metres or seconds.
  double size = 1;
  bool is_time = false;
};

/// In any usual spelling, such as "micron" or "hours since 2000-01-01".
std::optional<Unit> find_unit(std::string_view text);

double converted(double value, const Unit& from, const Unit& to);

/// How many cells a length such as "0.5um" spans along the axis at `place`. A bare number is in cells
/// already. Throws `InputError`, whose message begins with the length.
double length_in_cells(const std::string& length, const ArrayFile& file, const ArrayInfo& array, int place);

}  // namespace halocline
