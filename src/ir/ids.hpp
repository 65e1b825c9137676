#pragma once

#include "core/id.hpp"

namespace halocline {

using NodeId = Id<struct Node>;
using FieldId = Id<struct Field>;
using VersionId = Id<struct Version>;
/// A place in the one array of doubles on the device that holds tables, the results of reductions, the clock,
/// and the numbers that loops and solves carry.
using ScalarId = Id<struct Scalar>;
using ListId = Id<struct CellList>;
using SolveId = Id<struct Solve>;

inline constexpr NodeId no_node;
inline constexpr VersionId no_version;

}  // namespace halocline
