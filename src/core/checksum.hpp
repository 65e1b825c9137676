#pragma once

#include <string_view>

#include "core/box.hpp"
#include "core/precision.hpp"

namespace halocline {

// Checkpoints store these checksums, so they may never change. docs/output.md gives the formula.

/// Of the packed cells of `box`, in an array of this `size`. The parts of an array add up, modulo 2^64, to
/// the same checksum however it is cut. Changing one cell always changes it, but all NaNs count alike.
Bits checksum(const std::byte* cells, const Box& box, Offset size, Precision precision);

Bits checksum(const std::vector<double>& values);
Bits checksum(std::string_view text);

}  // namespace halocline
