#pragma once

#include "convolve/budget.hpp"
#include "convolve/recipe_runner.hpp"
#include "convolve/volume_groups.hpp"
#include "io/formats/section.hpp"
#include "runtime/machine.hpp"

namespace halocline {

/// The boxes that this rank filters, one after the other.
struct ChunkPlan {
  VolumeGroups groups;
  /// This rank has the groups from the first up to the second, and this part of each of their volumes.
  std::array<Index, 2> own_groups{0, 1};
  Box subdomain;
  /// The same on all ranks.
  Offset chunk;
  /// For each member of a group, in each buffer.
  Index array_bytes = 0;
  /// How far a host may go past the limit, because the program itself takes most of that.
  double excess_bytes = 0;
};

/// Collective. Throws `SharedError` if even the smallest chunk needs more than the budget.
ChunkPlan plan_chunks(const RecipeRunner& runner, const Section& input, const Machine& machine,
                      const Budget& budget);

/// This rank's part of the grid, and the size of the largest part.
std::pair<Box, Offset> share_of_grid(const Cutting& cutting, const Communicator& communicator);

/// From x, y and z to array order, and back.
Slab as_slab(const Box& box, std::size_t dims);
Box as_box(const Slab& slab);

/// The kernels of the machine's device. Each rank compiles for itself, by way of the cache.
std::unique_ptr<filter::Kernels> filter_kernels(Machine& machine, const SolverOptions& options);

}  // namespace halocline
