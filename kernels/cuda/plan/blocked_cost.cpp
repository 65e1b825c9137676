// Counts the registers and the work that a plan of the time-blocked skeleton will take.
#include <cmath>

#include "kernels/cuda/plan/blocked_plan.hpp"

namespace halocline {
namespace {

/// What a thread does in a turn.
struct TurnWork {
  double arithmetic = 0;
  /// Values that it reads from other threads: in all, and the most in one stage.
  int borrowed = 0;
  int most_borrowed = 0;
  std::set<NodeId> constants;
  bool divides = false;
};

TurnWork work_of(const DesignContext& context, const BlockedPlan& plan) {
  const TileShape& shape = plan.shape;
  std::map<const Stage*, int> uses;
  for (const Task& task : plan.pipeline->pass.tasks) ++uses[task.stage];
  TurnWork work;
  for (const auto& [stage, count] : uses) {
    const Stage& inner = context.forms.at(stage).inner;
    const auto borrowed = static_cast<int>(
        std::ranges::count_if(patch_reads(taps_of(inner, plan.pipeline->dims), shape), [&](const Tap& tap) {
          return tap.offset[0] < 0 || tap.offset[0] >= shape.cells || tap.offset[1] < 0 ||
                 tap.offset[1] >= shape.rows;
        }));
    work.arithmetic += count * context.instructions(inner) * shape.cells * shape.rows;
    work.borrowed += count * borrowed;
    work.most_borrowed = std::max(work.most_borrowed, borrowed);
    for (const NodeId id : context.graph.reachable(inner.roots())) {
      if (is_number(context.graph[id].op)) work.constants.insert(id);
      work.divides = work.divides || context.graph[id].op == Op::Div;
    }
  }
  return work;
}

/// The registers that a thread needs if the compiler is not to spill. `words` is the size of a cell.
int registers_for(const BlockedPlan& plan, const TurnWork& work, int words) {
  constexpr int for_indexing = 34;
  constexpr int free_uniform_registers = 24;
  const Pass& pass = plan.pipeline->pass;
  const int patch = plan.shape.cells * plan.shape.rows;
  if (plan.pipeline->scheme == Scheme::Flat)
    return words * (patch * static_cast<int>(pass.arrays()) + work.most_borrowed) + for_indexing / 2;
  // A value's oldest plane dies as the next value's newest is made.
  const auto dying = static_cast<int>(pass.values.size() - pass.inputs.size());
  const int held = plan.planes - dying + std::max(1, static_cast<int>(pass.outputs.size())) + 1;
  // An f32 constant fits in its instruction.
  const int constants = words == 1 ? 0 : words * static_cast<int>(work.constants.size());
  return (plan.pipeline->scheme == Scheme::Partials ? 8 : 0) +
         words * (held * patch + std::min(work.most_borrowed, patch + 8)) + for_indexing +
         (constants > free_uniform_registers ? constants : 0);
}

/// For each cell that is stored, when the tiles compute `overlap` cells for it.
Terms instructions_for(const BlockedPlan& plan, const TurnWork& turn, int words, double overlap) {
  const Pipeline& pipeline = *plan.pipeline;
  double barriers = plan.shape.warps > 1 ? 1 : 0;
  if (plan.bands() > 1 && pipeline.scheme != Scheme::Planes)
    barriers = static_cast<double>(pipeline.pass.tasks.size());
  const double cells = overlap * pipeline.segments;
  const double turns = cells / (plan.shape.cells * plan.shape.rows);
  return {.arithmetic = turns * turn.arithmetic,
          .borrowed_words = turns * words * turn.borrowed,
          .moved_words = cells * words * static_cast<double>(pipeline.pass.arrays()),
          .barriers = turns * barriers};
}

}  // namespace

Assessment assess(const DesignContext& context, const BlockedPlan& plan) {
  const Pass& pass = plan.pipeline->pass;
  const GpuLimits& limits = context.setting.limits;
  const auto cell_bytes = static_cast<double>(bytes_of(context.program.precision));
  const int words = static_cast<int>(cell_bytes / 4);
  const TurnWork work = work_of(context, plan);
  Assessment result{.registers = registers_for(plan, work, words)};
  result.blocks = std::max(
      1, resident_blocks(limits, cuda::warp_size * plan.shape.warps, result.registers, plan.shared_bytes));

  const Offset subdomain = upright(context.setting.subdomain, plan.pipeline->dims);
  // Counted by blocks, since those of a cluster that lie beyond the box end at once.
  const Offset own_of_block{plan.own[0], ceil_div(plan.own[1], plan.cluster()), 1};
  const auto [count, chunk, blocks] =
      cover_with_tiles(limits, subdomain, own_of_block, result.blocks, plan.extra_turns());
  constexpr Index turns_to_start = 6;
  const auto turns = static_cast<double>(chunk + plan.extra_turns() +
                                         (plan.shape.scheme == Scheme::Flat ? 0 : turns_to_start));
  const double overlap =
      static_cast<double>(blocks) * turns * volume(plan.whole()) / plan.cluster() / volume(subdomain);

  const double fetched = static_cast<double>(pass.inputs.size()) * turns / static_cast<double>(chunk);
  const auto stored = static_cast<double>(pass.outputs.size());
  // The compiler starts the work of many stages early, unless barriers part them, and may then spill.
  const int early = plan.bands() > 1 ? 0 : 3 * words * std::max(0, static_cast<int>(pass.tasks.size()) - 4);
  Terms& all = result.work = instructions_for(plan, work, words, overlap);
  all.fetched_bytes = fetched * cell_bytes;
  all.refetched_bytes = fetched * cell_bytes * (volume(plan.whole()) / volume(plan.own) - 1);
  all.stored_bytes = stored * cell_bytes;
  all.rows = (fetched + stored) / static_cast<double>(plan.own[0]);
  all.spills = result.registers + early > most_registers ? 1 : 0;
  all.has_ends = plan.ends ? 1 : 0;
  all.clustered = plan.cluster() > 1 ? 1 : 0;
  all.fits_in_cache = context.fits_in_cache(pass) ? 1 : 0;
  all.warp_pipeline = plan.pipeline->segments > 1 ? 1 : 0;
  all.divides = plan.bands() > 1 && work.divides ? 1 : 0;
  all.many_arrays = std::max(0.0, std::log2(static_cast<double>(pass.arrays()) / 4));
  result.cost = context.cost(all);
  return result;
}

}  // namespace halocline
