#include "convolve/chunk_plan.hpp"

#include <fmt/format.h>

#include "decomposition/partition.hpp"
#include "runtime/backends.hpp"

namespace halocline {
namespace {

Offset halo_of(const Cutting& cutting) { return as_box({cutting.halo, cutting.whole}).lo; }

/// The bytes of one array of a chunk, rounded up so that the next is aligned for a GPU.
Index array_bytes(const RecipeRunner& runner, Offset chunk) {
  const Cutting& cutting = runner.cutting();
  const double cells = volume(size_of(cutting.most_stored(as_slab({{}, chunk}, cutting.whole.size()).count)));
  return round_up(
      static_cast<Index>(std::min(cells * static_cast<double>(bytes_of(runner.recipe().precision)), 0x1p58)),
      256);
}

/// The work of reading, for each cell of a chunk. Starting a row or a plane costs as much as many cells.
double overhead(const Cutting& cutting, const Section& input, Offset chunk) {
  constexpr Offset start{2048, 1, 0};
  const Offset halo = halo_of(cutting);
  double factor = 1;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (chunk[axis] >= size_of(cutting.whole)[axis]) continue;
    factor *=
        1 + static_cast<double>(2 * halo[axis] + input.of_axes(input.array.packed)[axis] - 1 + start[axis]) /
                static_cast<double>(chunk[axis]);
  }
  return factor;
}

/// A somewhat smaller chunk, cut where that costs least; nothing if it is one unit already.
std::optional<Offset> shrunk(const Cutting& cutting, const Section& input, Offset chunk) {
  const Offset unit = size_of(cutting.unit);
  std::optional<Offset> best;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    if (chunk[axis] <= unit[axis]) continue;
    Offset smaller = chunk;
    smaller[axis] = ceil_div(ceil_div(chunk[axis], unit[axis]), 2) * unit[axis];
    if (!best || overhead(cutting, input, smaller) < overhead(cutting, input, *best)) best = smaller;
  }
  return best;
}

/// Ranks take whole volumes where there are enough, which spares them halos, or where none can be cut.
ChunkPlan share_of_array(const RecipeRunner& runner, const Section& input, const Communicator& communicator,
                         Index most_members) {
  constexpr Index usual_group_bytes = Index{1} << 20U;
  const Cutting& cutting = runner.cutting();
  ChunkPlan plan{{input.array.shape, input.array.packed, input.places, most_members,
                  usual_group_bytes / array_bytes(runner, size_of(cutting.whole))}};
  const Index groups = plan.groups.count();
  const Index ranks = communicator.size();
  const bool by_groups =
      groups % ranks == 0 || groups >= 4 * ranks || !shrunk(cutting, input, size_of(cutting.whole));
  const auto start = [&](Index rank) { return groups / ranks * rank + std::min(rank, groups % ranks); };
  plan.own_groups = {by_groups ? start(communicator.rank()) : 0,
                     by_groups ? start(communicator.rank() + 1) : groups};
  std::tie(plan.subdomain, plan.chunk) =
      share_of_grid(cutting, by_groups ? Communicator::self() : communicator);
  return plan;
}

}  // namespace

Slab as_slab(const Box& box, std::size_t dims) {
  return {shape_of(box.lo, static_cast<int>(dims)), shape_of(box.size(), static_cast<int>(dims))};
}

Box as_box(const Slab& slab) {
  Offset first;
  std::ranges::reverse_copy(slab.first, first.begin());
  return {first, first + size_of(slab.count)};
}

std::pair<Box, Offset> share_of_grid(const Cutting& cutting, const Communicator& communicator) {
  const Offset size = size_of(cutting.whole);
  const Offset unit = size_of(cutting.unit);
  Domain units;
  Offset reach = halo_of(cutting) + Offset{1024, 1, 1};  // whole rows read and write fastest
  for (int axis = 0; axis < max_axes; ++axis) {
    units.size[axis] = ceil_div(size[axis], unit[axis]);
    reach[axis] = ceil_div(reach[axis], unit[axis]);
  }
  const Partition partition =
      choose_partition(units, static_cast<int>(cutting.whole.size()), communicator.size(), reach);
  const auto in_cells = [&](int rank) {
    const auto [lo, hi] = partition.subdomain(rank);
    return intersection({products(lo, unit), products(hi, unit)}, {{}, size});
  };
  return {in_cells(communicator.rank()), in_cells(0).size()};
}

ChunkPlan plan_chunks(const RecipeRunner& runner, const Section& input, const Machine& machine,
                      const Budget& budget) {
  // Without several chunks nothing overlaps, so they get smaller than they must while that costs little.
  constexpr double small_enough = 0x1p25;
  constexpr double acceptable_overhead = 1.2;
  constexpr double wasteful_overhead = 16;
  constexpr Index most_members = 256;
  const Cutting& cutting = runner.cutting();
  const bool is_one_memory = machine.device->traits().shares_host_memory;
  ChunkPlan plan = share_of_array(runner, input, machine.communicator, most_members);
  while (true) {
    plan.excess_bytes = budget.excess;
    plan.array_bytes = array_bytes(runner, plan.chunk);
    const Index members = plan.groups.largest();
    const double bytes = static_cast<double>(members) * static_cast<double>(plan.array_bytes);
    // There are two of each input and of the output, so that one can be on its way, unless it is the only
    // one.
    const bool is_only = plan.groups.count() == 1 && plan.chunk == size_of(cutting.whole);
    const double arrays = (is_only ? 1 : 2) * (runner.recipe().has_second_input() ? 3 : 2) * bytes;
    const double on_device =
        arrays + runner.spare_arrays() * static_cast<double>(plan.array_bytes) + runner.own_bytes();
    const bool fits =
        is_one_memory ? on_device <= budget.host : on_device <= budget.device && arrays <= budget.host;
    const auto smaller = shrunk(cutting, input, plan.chunk);
    const double next_overhead = smaller ? overhead(cutting, input, *smaller) : infinity();
    if (fits && (bytes <= small_enough || next_overhead > acceptable_overhead)) return plan;
    if (members > 1 && next_overhead > wasteful_overhead) {
      plan = share_of_array(runner, input, machine.communicator, members / 2);
    } else if (smaller) {
      plan.chunk = *smaller;
    } else if (!is_one_memory && on_device <= budget.device_at_most && arrays <= budget.host) {
      plan.excess_bytes += (on_device - budget.device) * machine.sharers;
      return plan;
    } else {
      throw SharedError(InputError(fmt::format(
          "with this kernel, the smallest piece of the volume needs {} of memory on each rank, but {} is "
          "left for it; {}",
          format_bytes(on_device),
          format_bytes(is_one_memory ? budget.host : std::min(budget.host, budget.device_at_most)),
          budget.is_asked ? "raise --memory" : "use fewer ranks on each host")));
    }
  }
}

std::unique_ptr<filter::Kernels> filter_kernels(Machine& machine, const SolverOptions& options) {
  if (machine.gpu() == nullptr)
    return filter::make_host_kernels(*machine.device, machine.target.threads,
                                     options.backend == BackendKind::Reference);
  return filter::make_gpu_kernels(
      *machine.gpu(), shared_builder(Communicator::self(), machine.target.compiler), options.tile);
}

}  // namespace halocline
