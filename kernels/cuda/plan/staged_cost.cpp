// Counts the registers and the work that a plan of the staged skeleton will take.
#include <cmath>
#include <numeric>

#include "kernels/cuda/plan/staged_plan.hpp"

namespace halocline {
namespace {

/// What a block does in a turn, summed over its threads.
struct BlockWork {
  double arithmetic = 0;
  double ring_bytes = 0;
  double started_tasks = 0;
  /// Those in the code of a turn, which each warp runs or jumps over.
  double written_tasks = 0;
  /// The same in one figure: for all warps, and for the busiest of each phase.
  double of_all_warps = 0;
  double of_busiest_warps = 0;
};

BlockWork count_tasks(DesignContext& context, const StagedPlan& plan) {
  const StagedPass& staged = *plan.staged;
  const TileShape& shape = plan.shape;
  const int patch = shape.cells * shape.rows;
  const auto row_bytes = static_cast<double>(shape.cells * bytes_of(context.program.precision));
  BlockWork work;
  std::vector<std::vector<double>> by_phase(plan.phases, std::vector<double>(shape.warps));
  for (std::size_t number = 0; number < plan.tasks.size(); ++number) {
    const Task& task = staged.pass.tasks[number];
    const Stage& stage = *task.stage;
    const double arithmetic = stage.stores() ? context.instructions(stage) * patch : 0;
    const std::vector<Tap>& reads = patch_rows(context, stage, staged.dims, shape);
    for (int deal = 0; deal < plan.deals; ++deal) {
      const auto is_in_ring = [&](const Tap& read) {
        return !is_own(plan.shape, read) ||
               !plan.values[task.reads[read.input]].held[deal].has(plan.age_of(number, read));
      };
      const auto has_ring = [&](ValueId value) { return plan.values[value].slots > 0; };
      const auto rows = (stage.kind == StageKind::Sample ? 0 : std::ranges::count_if(reads, is_in_ring)) +
                        shape.rows * std::ranges::count_if(task.writes, has_ring);
      const double bytes = static_cast<double>(rows) * row_bytes;
      // Testing for ghosts, or for a list, takes about as long as starting the task.
      const auto has_ghosts = [&](ValueId value) { return staged.ghosts[value] != StagedPass::Ghosts::None; };
      // So does reading or storing a patch of an array with a region.
      const auto has_region = [&](ValueId value) { return staged.pass.values[value].region.has_value(); };
      const auto calls = static_cast<double>(
          (stage.stores() ? 1 + std::ranges::count_if(task.writes, has_ghosts) : 2) +
          (std::ranges::count_if(task.reads, has_region) + std::ranges::count_if(task.writes, has_region)));
      if (!plan.tasks[number].warps[deal].empty()) work.written_tasks += calls;
      for (const int warp : plan.tasks[number].warps[deal]) {
        work.arithmetic += cuda::warp_size * arithmetic;
        work.ring_bytes += cuda::warp_size * bytes;
        work.started_tasks += cuda::warp_size * calls;
        by_phase[plan.tasks[number].phase][warp] += arithmetic + bytes / 2;
      }
    }
  }
  for (const std::vector<double>& warps : by_phase) {
    work.of_all_warps += std::reduce(warps.begin(), warps.end());
    work.of_busiest_warps += std::ranges::max(warps);
  }
  return work;
}

/// The planes that a thread moves up at the end of a turn.
int aged_planes(const StagedPlan& plan) {
  int planes = 0;
  for (const StagedValue& value : plan.values) {
    for (const Ages& held : value.held) planes += held.empty() ? 0 : held.oldest - held.youngest;
  }
  return planes;
}

/// For each task of each deal, in the order of the code: the planes of patches that are in registers
/// meanwhile. A value's youngest is there from its first use, and its oldest up to its last.
std::vector<std::pair<std::size_t, int>> live_planes(const StagedPlan& plan) {
  const Pass& pass = plan.staged->pass;
  const int aged = aged_planes(plan);
  std::vector<std::pair<std::size_t, int>> order;
  IdVector<ValueId, std::vector<Ages>> uses(pass.values.size());
  for (std::vector<Ages>& places : uses) places.resize(plan.deals);
  for (int turn = 0; turn < plan.phases * plan.deals; ++turn) {
    for (std::size_t task = 0; task < plan.tasks.size(); ++task) {
      if (plan.tasks[task].phase != turn / plan.deals || plan.tasks[task].warps[turn % plan.deals].empty())
        continue;
      for (const auto* values : {&pass.tasks[task].reads, &pass.tasks[task].writes}) {
        for (const ValueId value : *values)
          uses[value][turn % plan.deals].add(static_cast<int>(order.size()));
      }
      order.emplace_back(task, aged);
    }
  }
  for (const ValueId value : pass.values.ids()) {
    for (int deal = 0; deal < plan.deals; ++deal) {
      if (plan.values[value].held[deal].empty()) continue;
      for (int place = uses[value][deal].youngest; place <= uses[value][deal].oldest; ++place)
        ++order[place].second;
    }
  }
  return order;
}

/// All that `assess` counts for traffic, for chunks of so many planes.
Terms traffic_of(const DesignContext& context, const StagedPass& staged, Offset own, Index chunk) {
  const Index cell_bytes = bytes_of(context.program.precision);
  const auto bytes = static_cast<double>(cell_bytes);
  const auto share_of = [&](ValueId value) {
    return region_share(staged.pass.values[value].region, context.program.grid.domain.size);
  };
  const auto shares = [&](const std::vector<ValueId>& values) {
    return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{}, share_of);
  };
  Terms work{
      .stored_bytes = shares(staged.pass.outputs) * bytes,
      .staged_rows = (shares(staged.pass.inputs) + shares(staged.pass.outputs)) / static_cast<double>(own[0]),
      .staged_issue = 1,
      .staged_traffic = 1,
      .staged_in_cache = context.fits_in_cache(staged.pass) ? 1.0 : 0.0,
      .staged_overlap = 1};
  for (const ValueId input : staged.pass.inputs) {
    const Extent& halo = staged.made[input].needed;
    const double planes =
        share_of(input) * (1 + static_cast<double>(halo.width()[2]) / static_cast<double>(chunk));
    // Memory is read in sectors of 32 bytes.
    const Index beside = round_up(halo.below[0], 32 / cell_bytes) + round_up(halo.above[0], 32 / cell_bytes);
    work.fetched_bytes += bytes * planes;
    work.staged_refetched_bytes +=
        bytes * planes * (volume(own + Offset{beside, halo.width()[1], 0}) / volume(own) - 1);
  }
  return work;
}

/// The copies of 16 bytes that the loader gives a thread, for each plane.
int moves_for(const DesignContext& context, const StagedPlan& plan) {
  const Index rows = plan.own[1] + upright(plan.staged->pass.halo().width(), plan.staged->dims)[1];
  const Index pieces = plan.pitch * rows * bytes_of(context.program.precision) / 16;
  return plan.reads_memory() ? 0 : static_cast<int>(ceil_div(pieces, plan.threads()));
}

/// The weights are fitted to what the compiler takes for a thousand kernels. It is often 10 off.
int registers_for(DesignContext& context, const StagedPlan& plan) {
  const StagedPass& staged = *plan.staged;
  const double words = static_cast<double>(bytes_of(context.program.precision)) / 4;
  const double patch = words * plan.shape.cells * plan.shape.rows;
  double most = 0;
  for (const auto& [task, planes] : live_planes(plan)) {
    const Stage& stage = *staged.pass.tasks[task].stage;
    const double reads = words * plan.shape.cells *
                         static_cast<double>(patch_rows(context, stage, staged.dims, plan.shape).size());
    // A result with a region is stored as soon as it is made.
    const auto results = std::ranges::count_if(
        staged.pass.tasks[task].writes, [&](ValueId value) { return !staged.pass.values[value].region; });
    const double working = patch * std::max(-1.0, 2.3 * static_cast<double>(results) - 3.7) +
                           (staged.divides[task] ? 7 * words : 0) +
                           (plan.reads_memory() ? 0.75 * reads : 0.5 * std::min(reads, 120.0)) +
                           1.1 * words * std::sqrt(stage.cost);
    if (stage.stores()) most = std::max(most, 0.86 * patch * planes + working);
  }
  const double for_turns =
      (staged.is_flat ? 13
                      : 2 + 8.4 * moves_for(context, plan) + 2.8 * static_cast<double>(plan.tasks.size())) -
      0.66 * static_cast<double>(staged.pass.arrays());
  return context.missed_registers +
         static_cast<int>(most + for_turns + 4.7 * plan.deals +
                          (staged.pass.lists().empty() || plan.reads_memory() ? 0 : 14));
}

/// The share of a thread's registers that will probably spill, given how far off the estimate may be.
double likely_spills(int wanted, int warps) {
  constexpr double doubt = 12;
  const auto allowed = static_cast<double>(allowed_registers(warps));
  return doubt * std::log1p(std::exp((wanted - allowed) / doubt)) / allowed;
}

/// The values whose ghosts a tile works out one by one on each turn, as a mean over so many tiles.
double ruled_values(const StagedPlan& plan, Offset tiles) {
  const StagedPass& staged = *plan.staged;
  double values = 0;
  for (const ValueId id : staged.pass.values.ids()) {
    const bool is_made = !staged.pass.is_input(staged.pass.values[id]);
    if (staged.ghosts[id] == StagedPass::Ghosts::Mirrored) values += is_made ? 4 : 1;
  }
  double inner = 1;
  for (const int axis : {0, 1}) {
    if (!staged.domain.periodic[axis]) inner *= std::max(0.0, 1 - 2 / static_cast<double>(tiles[axis]));
  }
  return values * (1 - inner);
}

/// With so many blocks on each multiprocessor.
Terms work_of(const DesignContext& context, const StagedPlan& plan, const BlockWork& turn, int registers,
              int together) {
  constexpr double enough_warps = 24;
  const StagedPass& staged = *plan.staged;
  const GpuLimits& limits = context.setting.limits;
  const Offset subdomain = upright(context.setting.subdomain, staged.dims);
  const auto [count, chunk, blocks] =
      cover_with_tiles(limits, subdomain, plan.own, together, plan.idle_turns());
  const Index extra = plan.extra_turns().first + plan.extra_turns().second;
  // The turns that the blocks take for each cell. Early and late ones skip about half of their tasks.
  const double turns = static_cast<double>(blocks) *
                       (static_cast<double>(chunk) + static_cast<double>(extra) / 2) / volume(subdomain);

  Terms all = traffic_of(context, staged, plan.own, chunk);
  const double words = static_cast<double>(bytes_of(context.program.precision)) / 4;
  all.arithmetic = turns * turn.arithmetic;
  all.ring_bytes = turns * turn.ring_bytes + all.fetched_bytes + all.staged_refetched_bytes;
  all.aged_words = turns * plan.threads() * words * aged_planes(plan) * plan.shape.cells * plan.shape.rows;
  all.staged_calls =
      turns * (turn.started_tasks + plan.threads() * static_cast<double>(staged.pass.arrays() + plan.phases));
  all.waited_tasks = turns * (turn.written_tasks + plan.phases) / together;
  all.waited_instructions = turns * turn.of_busiest_warps / together;
  all.started_threads = static_cast<double>(blocks) * plan.threads() *
                        (plan.deals + moves_for(context, plan)) / volume(subdomain);
  all.staged_spills = likely_spills(registers, together * plan.shape.warps);
  all.missing_warps = std::max(0.0, std::log2(enough_warps / (together * plan.shape.warps)));
  all.idle_warps =
      std::log2(std::max(1.0, turn.of_busiest_warps * plan.shape.warps / std::max(turn.of_all_warps, 1.0))) /
      together;
  all.waited_memory = plan.reads_memory() ? turns * plan.deals / together : 0;
  const auto lists =
      std::ranges::count_if(staged.pass.tasks, [](const Task& task) { return !task.stage->stores(); });
  all.waited_lists = static_cast<double>(lists * limits.multiprocessors) / volume(subdomain);
  all.direct_in_cache = plan.reads_memory() && plan.phases == 1 ? all.staged_in_cache : 0;
  all.spilled_traffic = all.staged_spills;
  for (const Task& task : staged.pass.tasks)
    all.fused_steps = task.writes.empty() ? all.fused_steps : std::log2(1 + task.step);
  all.ruled_values = turns * ruled_values(plan, count);
  all.lone_sheet = staged.is_flat ? 1.0 / together : 0;
  all.short_prefetch = plan.reads_memory() ? 0 : 1.0 / (plan.shape.prefetch * together);
  return all;
}

}  // namespace

int allowed_registers(int warps) {
  constexpr int schedulers = 4;
  return static_cast<int>(std::min<Index>(
      most_registers, register_file / (round_up(warps, schedulers) * cuda::warp_size) / 8 * 8));
}

double least_cost(DesignContext& context, const StagedPass& staged, const TileShape& shape) {
  const Offset own{Index{shape.columns} * shape.cells, Index{shape.bands} * shape.rows, 1};
  Terms work = traffic_of(context, staged, own, std::numeric_limits<int>::max());
  work.direct_in_cache = staged.is_flat ? work.staged_in_cache : 0;
  for (std::size_t k = 0; k < staged.tasks.size(); ++k) {
    const Stage& stage = *staged.pass.tasks[k].stage;
    const double cells = volume(own + staged.zones[staged.tasks[k].zone].width()) / volume(own);
    const std::vector<Tap>& reads = patch_rows(context, stage, staged.dims, shape);
    const auto sideways = std::ranges::count_if(reads, [&](const Tap& read) { return !is_own(shape, read); });
    work.staged_calls += cells / (shape.cells * shape.rows);
    if (!stage.stores()) continue;
    work.arithmetic += cells * context.instructions(stage);
    work.ring_bytes +=
        cells * static_cast<double>(sideways * bytes_of(context.program.precision)) / shape.rows;
  }
  return context.cost(work);
}

Assessment assess(DesignContext& context, const StagedPlan& plan) {
  constexpr int most_together = 8;
  const BlockWork turn = count_tasks(context, plan);
  Assessment best{.registers = registers_for(context, plan), .cost = infinity()};
  const auto resident = [&](int registers) {
    return std::clamp(resident_blocks(context.setting.limits, plan.threads(), registers, plan.shared_bytes),
                      1, most_together);
  };
  const int asked = std::min(plan.shape.blocks, resident(1));
  const int most = asked > 0 ? asked : resident(best.registers * 9 / 10);
  for (int blocks = most; blocks >= std::max({1, asked, most - 1}); --blocks) {
    const Terms work = work_of(context, plan, turn, best.registers, blocks);
    if (const double cost = context.cost(work); cost < best.cost) best = {best.registers, blocks, work, cost};
  }
  return best;
}

}  // namespace halocline
