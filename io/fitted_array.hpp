#pragma once

#include "core/fit.hpp"
#include "io/array_file.hpp"

namespace halocline {

/// `ArrayFile::read` for a box of the grid that the array is padded or resampled to fit. It reads only the
/// part of the array that the box needs, a little at a time.
void read_fitted(const ArrayFile& file, const std::string& name, const Fit& fit, const Box& box,
                 Precision precision, std::byte* values);

}  // namespace halocline
