// Chooses the tile of the time-blocked skeleton from a pass's reach and its need for registers.
#include "kernels/cuda/blocked_plan.hpp"

#include <fmt/core.h>

#include <numeric>

#include "core/text.hpp"
#include "kernels/cuda/arguments.hpp"
#include "lang/edges.hpp"
#include "lang/weights.hpp"

namespace halocline {
namespace {

constexpr int most_registers = 255;

/// The skeleton indexes within a plane in 32 bits, and unrolls everything.
bool suits_blocking(const DesignContext& context, const Pass& pass) {
  constexpr Index longest_reach = 8;
  constexpr std::size_t most_tasks = 64;
  constexpr std::size_t most_taps = 128;
  const Grid& grid = context.program.grid;
  const Offset stored = upright(context.setting.block + pass.halo() + pass.halo(), grid.dims);
  if (grid.dims == 1 || pass.reduces() || pass.inputs.empty() || pass.tasks.size() > most_tasks) return false;
  if (std::ranges::max(grid.domain.size) > Index{1} << 30U ||
      volume({stored[0] + 4096, stored[1] + (grid.dims == 3 ? 4096 : 0), 1}) > 0x1p31) {
    return false;
  }
  return std::ranges::all_of(pass.tasks, [&](const Task& task) {
    // Near a face the code grows with the square of the reach, so a wide weighted sum does better in
    // sums.cuh.
    const bool is_sum = as_weighted_sum(context.program.graph, *task.stage).has_value();
    return std::ranges::max(task.stage->reach()) <= (is_sum ? 2 : longest_reach) &&
           taps_of(*task.stage, grid.dims).size() <= most_taps;
  });
}

std::vector<TileShape> candidate_shapes(const DesignContext& context) {
  const int vector = static_cast<int>(16 / bytes_of(context.program.precision));
  std::vector<TileShape> shapes;
  if (context.program.grid.dims == 2) {
    for (const int cells : {2 * vector, vector, vector / 2}) shapes.push_back({cells, 1, 1, 3, 3});
  } else {
    for (const int cells : {vector, vector / 2}) {
      for (const auto& [rows, warps] : {std::pair{4, 8}, {3, 12}, {2, 16}, {2, 12}, {2, 8}, {1, 16}}) {
        shapes.push_back({cells, rows, warps, 1, 2});
      }
    }
  }
  const TileShape& wanted = context.setting.request.shape;
  for (TileShape& shape : shapes) {
    for (const auto member : {&TileShape::cells, &TileShape::rows, &TileShape::warps, &TileShape::prefetch,
                              &TileShape::unroll, &TileShape::blocks}) {
      if (wanted.*member != 0) shape.*member = wanted.*member;
    }
    shape.cells = std::min(shape.cells, 2 * vector);
    if (context.program.grid.dims == 2) shape.rows = shape.warps = 1;
  }
  return shapes;
}

void place_values(const DesignContext& context, const Pass& pass, BlockedPlan& plan) {
  const int dims = context.program.grid.dims;
  const TileShape& shape = plan.shape;
  std::vector<std::set<int>> ages(pass.values.size());
  for (const Task& task : pass.tasks) {
    for (int source = 0; source < std::ssize(task.reads); ++source) {
      ages[task.reads[source]].merge(shared_ages(context, plan.front, task, source));
    }
  }
  for (std::size_t value = 0; value < pass.values.size(); ++value) {
    HeldValue held{.first = plan.planes};
    plan.planes += plan.front.windows[value].planes;
    if (!ages[value].empty()) {
      // A turn before it is read, so that the turn's last barrier serves; but not while it is being fetched.
      held.shared_age =
          std::max(*ages[value].begin() - 1, pass.is_input(pass.values[value]) ? shape.prefetch : 0);
      held.slots = *ages[value].rbegin() - held.shared_age + 1;
      held.reach = static_cast<int>(upright(pass.values[value].reach, dims)[1]);
      held.shared_at = plan.shared_bytes;
      plan.shared_bytes += bytes_of(context.program.precision) * held.slots * shape.warps *
                           std::min(shape.rows, 2 * held.reach) * cuda::warp_size * shape.cells;
    }
    plan.held.push_back(held);
  }
}

/// Fills in the plan's registers and cost. The constants are fitted to timings on Hopper.
void assess(const DesignContext& context, const Pass& pass, BlockedPlan& plan) {
  const int dims = context.program.grid.dims;
  const TileShape& shape = plan.shape;
  const int words = static_cast<int>(bytes_of(context.program.precision) / 4);
  const int patch = shape.cells * shape.rows;
  constexpr double per_turn = 30;
  double instructions = 2.0 * static_cast<double>(pass.arrays()) + per_turn / patch;
  int all_borrowed = 0;
  int most_borrowed = 0;
  int most_results = 0;
  bool divides = false;
  for (const Task& task : pass.tasks) {
    const Stage& inner = context.forms.at(task.stage).inner;
    const auto borrowed =
        static_cast<int>(std::ranges::count_if(patch_reads(taps_of(inner, dims), shape), [&](const Tap& tap) {
          return tap.offset[0] < 0 || tap.offset[0] >= shape.cells || tap.offset[1] < 0 ||
                 tap.offset[1] >= shape.rows;
        }));
    instructions += context.instructions(inner) + 3.0 * words * borrowed / patch;
    divides = divides || context.graph.uses(inner.roots(), Op::Div);
    all_borrowed += borrowed;
    most_borrowed = std::max(most_borrowed, borrowed);
    most_results = std::max(most_results, static_cast<int>(task.writes.size()));
  }
  // A value's oldest plane dies as the next value's newest is made.
  const int live_planes =
      plan.planes - static_cast<int>(pass.values.size() - pass.inputs.size()) + most_results - 1;
  plan.registers =
      words * (live_planes * patch + std::min(most_borrowed, 2 * patch + 8)) + 28 + 2 * shape.rows;
  // With no barrier in a turn, the compiler starts all its shuffles early.
  if (dims == 2) plan.registers += words * (2 * patch + all_borrowed);

  // A block alone on a multiprocessor leaves the bus idle at each barrier, so make room for a second.
  const bool two_fit = 2 * plan.registers * cuda::warp_size * shape.warps <= register_file &&
                       2 * plan.shared_bytes <= context.setting.limits.shared_bytes;
  if (plan.shape.blocks == 0) plan.shape.blocks = two_fit ? 2 : 1;
  double bus_use = plan.shape.blocks == 1 ? 0.85 : 1;
  // Each division ends in a branch, so a thread's cells go one after the other while the bus waits at the
  // barrier.
  if (dims == 3 && divides) bus_use *= 0.7;

  const Offset block = upright(context.setting.block, dims);
  const Offset whole{Index{cuda::warp_size} * shape.cells, Index{shape.warps} * shape.rows, 1};
  double overlap = 1;
  for (const int axis : {0, 1}) {
    overlap *= static_cast<double>(ceil_div(block[axis], plan.own[axis]) * whole[axis]) /
               static_cast<double>(block[axis]);
  }
  // Neighbouring tiles find about half of what they share in the L2 cache.
  const double fetched =
      static_cast<double>(pass.inputs.size()) * (1 + (volume(whole) / volume(plan.own) - 1) / 2);
  const double warm_up = 1 + static_cast<double>(plan.halo[2] + plan.front.longest_lag) /
                                 static_cast<double>(std::min<Index>(block[2], 200));
  plan.cost =
      warm_up * context.cost(instructions * overlap,
                             4 * words * (fetched + static_cast<double>(pass.outputs.size())) / bus_use);
}

std::optional<BlockedPlan> plan_with(const DesignContext& context, const Pass& pass, const TileShape& shape) {
  // A longer turn is slow to compile, and has so much arithmetic that blocking gains nothing.
  constexpr int longest_turn = 2400;
  int cost = 0;
  for (const Task& task : pass.tasks) cost += context.forms.at(task.stage).edge.cost;
  if (cost * shape.cells * shape.rows > longest_turn) return std::nullopt;

  const int dims = context.program.grid.dims;
  BlockedPlan plan{.shape = shape,
                   .front = plan_wavefront(pass, dims, shape.prefetch),
                   .halo = upright(pass.halo(), dims)};
  plan.halo[0] = round_up(plan.halo[0], shape.cells);
  plan.own = {Index{cuda::warp_size} * shape.cells - 2 * plan.halo[0],
              Index{shape.warps} * shape.rows - 2 * plan.halo[1], 1};
  if (plan.own[0] <= 0 || plan.own[1] <= 0) return std::nullopt;
  plan.period = {shape.cells, std::gcd<Index>(plan.own[1], shape.rows), 1};
  place_values(context, pass, plan);
  assess(context, pass, plan);
  const int threads = cuda::warp_size * shape.warps;
  const bool requested = context.setting.request.shape.cells != 0;
  if (plan.registers >
      (requested ? 2 * most_registers : std::min(most_registers, register_file / threads / 8 * 8))) {
    return std::nullopt;
  }
  if (plan.shared_bytes > context.setting.limits.shared_bytes) return std::nullopt;
  return plan;
}

}  // namespace

std::set<Tap> patch_reads(const std::vector<Tap>& taps, const TileShape& shape) {
  std::set<Tap> reads;
  for (const Box& cell : tiles({{}, {shape.cells, shape.rows, 1}}, {1, 1, 1})) {
    for (const Tap& tap : taps) reads.insert({tap.source, tap.offset + cell.lo});
  }
  return reads;
}

std::set<int> shared_ages(const DesignContext& context, const Wavefront& front, const Task& task,
                          int source) {
  const StageForms& forms = context.forms.at(task.stage);
  std::set<int> ages;
  for (const Stage* form : {&forms.inner, &forms.edge}) {
    for (const Tap& tap : taps_of_form(*task.stage, *form, context.program.grid.dims)) {
      if (tap.source != source || tap.offset[1] == 0) continue;
      ages.insert(front.lag_of(task) - static_cast<int>(tap.offset[2]) -
                  front.windows[task.reads[source]].lag);
    }
  }
  return ages;
}

std::optional<KernelDesign> design_blocked(DesignContext& context, const Pass& pass) {
  if (context.setting.request.general_only || !suits_blocking(context, pass)) return std::nullopt;
  for (const Task& task : pass.tasks) {
    if (context.forms.contains(task.stage)) continue;
    context.forms[task.stage] = {away_from_edges(context.graph, *task.stage),
                                 with_rules_inlined(context.graph, context.program, *task.stage)};
  }
  std::optional<BlockedPlan> best;
  for (const TileShape& shape : candidate_shapes(context)) {
    auto plan = plan_with(context, pass, shape);
    if (plan && (!best || plan->cost < best->cost)) best = std::move(plan);
  }
  if (!best) return std::nullopt;
  const BlockedPlan& plan = *best;
  const int dims = context.program.grid.dims;
  const TileShape& shape = plan.shape;
  std::string summary = fmt::format("blocked kernel, strips of {} cells", cuda::warp_size * shape.cells);
  if (dims == 3) {
    summary = fmt::format("blocked kernel, tiles of {} x {} cells on {} warps, {} shared",
                          cuda::warp_size * shape.cells, shape.warps * shape.rows, shape.warps,
                          format_bytes(static_cast<double>(plan.shared_bytes)));
  }
  return KernelDesign{
      .estimate = {.cost = plan.cost,
                   .rim = widest(pass.halo(), upright(plan.own - plan.period + Offset{1, 1, 1}, dims)),
                   .summary = summary},
      .skeleton = "kernels/cuda/blocked.cuh",
      .runner = "BlockedTile",
      .threads = cuda::warp_size * shape.warps,
      .least_blocks = shape.blocks,
      .shared_bytes = plan.shared_bytes,
      .tile = plan.own,
      .alignment = plan.period,
      .extra_turns = plan.halo[2] + plan.front.longest_lag,
      .code = [&context, &pass, plan] { return blocked_code(context, pass, plan); }};
}

}  // namespace halocline
