// What a plan of the time-blocked skeleton will take. The constants are fitted to timings on Hopper.
#include <cmath>

#include "kernels/cuda/blocked_plan.hpp"

namespace halocline {
namespace {

/// What a thread does in a turn, in values.
struct TurnWork {
  double arithmetic = 0;
  /// Read from other lanes, and from other warps.
  int shuffled = 0;
  int from_shared = 0;
  /// The most of those two in any one stage.
  int most_borrowed = 0;
  bool divides = false;
};

TurnWork work_of(const DesignContext& context, const BlockedPlan& plan) {
  const TileShape& shape = plan.shape;
  std::map<const Stage*, int> uses;
  for (const Task& task : plan.pipeline->pass.tasks) ++uses[task.stage];
  TurnWork work;
  for (const auto& [stage, count] : uses) {
    const Stage& inner = context.forms.at(stage).inner;
    int shuffled = 0;
    int from_shared = 0;
    for (const auto& [source, offset] : patch_reads(taps_of(inner, plan.pipeline->dims), shape)) {
      if (offset[0] < 0 || offset[0] >= shape.cells) {
        ++shuffled;
      } else if (offset[1] < 0 || offset[1] >= shape.rows) {
        ++from_shared;
      }
    }
    work.arithmetic += count * context.instructions(inner) * shape.cells * shape.rows;
    work.shuffled += count * shuffled;
    work.from_shared += count * from_shared;
    work.most_borrowed = std::max(work.most_borrowed, shuffled + from_shared);
    work.divides = work.divides || context.graph.uses(inner.roots(), Op::Div);
  }
  return work;
}

int registers_for(const BlockedPlan& plan, const TurnWork& work, int words) {
  const Pass& pass = plan.pipeline->pass;
  const int patch = plan.shape.cells * plan.shape.rows;
  std::size_t most_results = 0;
  for (const Task& task : pass.tasks) most_results = std::max(most_results, task.writes.size());
  if (plan.pipeline->scheme == Scheme::Partials) most_results = 1;
  // A value's oldest plane dies as the next value's newest is made.
  const int live_planes =
      plan.planes - static_cast<int>(pass.values.size() - pass.inputs.size() - most_results) - 1;
  return words * (live_planes * patch + std::min(work.most_borrowed, 2 * patch + 8)) + 28 +
         2 * plan.shape.rows;
}

}  // namespace

Assessment assess(const DesignContext& context, const BlockedPlan& plan) {
  const Pass& pass = plan.pipeline->pass;
  const TileShape& shape = plan.shape;
  const GpuLimits& limits = context.setting.limits;
  const int words = static_cast<int>(bytes_of(context.program.precision) / 4);
  const int patch = shape.cells * shape.rows;
  const TurnWork work = work_of(context, plan);
  Assessment result{.registers = registers_for(plan, work, words)};
  result.blocks = std::max(
      1, resident_blocks(limits, cuda::warp_size * shape.warps, result.registers, plan.shared_bytes));

  constexpr double per_turn = 30;
  const double instructions =
      2.0 * static_cast<double>(pass.arrays()) +
      (per_turn + work.arithmetic + 3.0 * words * (work.shuffled + work.from_shared)) / patch;
  double bus_use = 0.95;
  // Each division ends in a branch, so a thread's cells go one after the other while the bus waits at the
  // barrier.
  if (plan.warps_along_y() > 1 && work.divides) bus_use *= 0.7;

  const Offset block = upright(context.setting.block, plan.pipeline->dims);
  const Offset whole = plan.whole();
  const Offset count{ceil_div(block[0], plan.own[0]), ceil_div(block[1], plan.own[1]), block[2]};
  const Index resident = Index{limits.multiprocessors} * result.blocks;
  const Index chunk = best_chunk(count, resident, plan.extra_turns(), false);
  const double blocks = volume({count[0], count[1], ceil_div(count[2], chunk)});
  const auto turns = static_cast<double>(chunk + plan.extra_turns());
  const double overlap =
      std::max<double>(blocks, static_cast<double>(resident)) * turns * volume(whole) / volume(block);
  // Neighbouring tiles find about half of what they share in the L2 cache.
  const double fetched = static_cast<double>(pass.inputs.size()) *
                         (1 + (volume(whole) / volume(plan.own) - 1) / 2) * turns / chunk;
  result.cost = context.cost(instructions * overlap * plan.pipeline->legs,
                             4 * words * (fetched + static_cast<double>(pass.outputs.size())) / bus_use);
  if (getenv("HC_FEATURES"))
    printf(
        "FEAT scheme=%d cells=%d rows=%d warps=%d tasks=%d words=%d arith=%g shfl=%d smem=%d regs=%d "
        "blocks=%d shared=%lld in=%d out=%d ownx=%lld owny=%lld extra=%lld bx=%lld by=%lld bz=%lld planes=%d "
        "cost=%g\n",
        (int)plan.pipeline->scheme, shape.cells, shape.rows, shape.warps, (int)pass.tasks.size(), words,
        work.arithmetic, work.shuffled, work.from_shared, result.registers, result.blocks, plan.shared_bytes,
        (int)pass.inputs.size(), (int)pass.outputs.size(), plan.own[0], plan.own[1], plan.extra_turns(),
        block[0], block[1], block[2], plan.planes, result.cost);
  return result;
}

}  // namespace halocline
