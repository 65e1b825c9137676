#pragma once

#include "io/array_file.hpp"
#include "solver/chunk_filter.hpp"

namespace halocline {

/// The boxes that this rank filters, one after the other.
struct ChunkPlan {
  Box block;
  /// The same on all ranks.
  Offset chunk;
  /// For each of the input's and the output's two buffers.
  Index array_bytes = 0;
  /// How far a host may go past the limit, because the program itself takes most of that.
  double excess_bytes = 0;
};

/// Collective. `memory` is for all ranks of a host together; 0 means half of what is free. Throws
/// `SharedError` if even the smallest chunk needs more.
ChunkPlan plan_chunks(const FilterJob& job, const ArrayInfo& input, ChunkFilter& filter,
                      const Machine& machine, double memory);

/// This rank's part of the grid, and the size of the largest part.
std::pair<Box, Offset> share_of_grid(const FilterJob& job, Offset unit, const Communicator& communicator);

}  // namespace halocline
