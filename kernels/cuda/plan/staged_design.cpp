// Chooses the tile of the staged skeleton.
#include <fmt/format.h>

#include "kernels/cuda/plan/kernel_design.hpp"

namespace halocline {
namespace {

/// A kept value costs a store to shared memory, the room for it, and often a barrier.
constexpr int usual_saving = 8;
/// Each cell of a patch has a bit in one word.
constexpr int most_patch_cells = 32;

struct StagedCandidate {
  StagedPlan plan;
  Assessment assessed;
};

bool is_strip(const StagedPass& staged) { return staged.domain.size[1] == 1; }

/// The patches and the tile's widths that are worth trying.
std::vector<TileShape> usual_rows(const StagedPass& staged, int vector) {
  std::vector<std::pair<int, int>> patches{{1, 1}, {2, 1}, {2, 2}, {2, 3}, {4, 1}, {4, 2}};
  if (staged.is_flat) patches = {{1, 1}, {vector, 1}, {vector, 2}, {vector, 3}, {vector, 4}};
  if (is_strip(staged)) patches = {{1, 1}, {vector, 1}};
  std::vector<TileShape> shapes;
  for (const auto& [cells, rows] : patches) {
    for (const int lines : {1, 2, 4}) {
      const int columns = lines * 8 * vector / cells;
      if (cells > vector || columns < 16 || columns > 64) continue;
      shapes.push_back({.scheme = staged.is_flat ? Scheme::Sheet : Scheme::Staged,
                        .cells = cells,
                        .rows = rows,
                        .prefetch = 1,
                        .unroll = 1,
                        .columns = columns,
                        .saving = usual_saving});
    }
  }
  return shapes;
}

/// Makes the tile as large as gives each thread one patch: of its own cells, or of all that are computed.
TileShape filled(const StagedPass& staged, TileShape shape, int warps, bool counts_outer) {
  Extent outer;
  for (const StagedPass::Step& task : staged.tasks)
    outer = widest(outer, counts_outer ? task.needed : Extent{});
  const auto beside =
      static_cast<int>(ceil_div(outer.below[0], shape.cells) + ceil_div(outer.above[0], shape.cells));
  const auto over =
      static_cast<int>(ceil_div(outer.below[1], shape.rows) + ceil_div(outer.above[1], shape.rows));
  shape.warps = warps;
  shape.bands = is_strip(staged) ? 1 : warps * cuda::warp_size / (shape.columns + beside) - over;
  if (is_strip(staged)) shape.columns = static_cast<int>(round_down(warps * cuda::warp_size - beside, 4));
  return shape;
}

/// The usual tiles, with whatever `wanted` fixes put in.
std::set<TileShape> tiles_for(const StagedPass& staged, int vector, const TileShape& wanted) {
  std::set<TileShape> shapes;
  const auto add = [&](TileShape shape) {
    for (const auto member : {&TileShape::warps, &TileShape::prefetch, &TileShape::unroll, &TileShape::blocks,
                              &TileShape::columns, &TileShape::bands, &TileShape::saving}) {
      if (wanted.*member != 0) shape.*member = wanted.*member;
    }
    shape.columns = static_cast<int>(round_up(shape.columns, vector / shape.cells));
    if (is_strip(staged)) shape.rows = shape.bands = 1;
    if (staged.is_flat) shape.prefetch = shape.unroll = 1;
    if (shape.columns > 0 && shape.bands > 0) shapes.insert(shape);
  };
  for (TileShape row : usual_rows(staged, vector)) {
    if (wanted.cells != 0) row.cells = std::min(wanted.cells, vector);
    if (wanted.rows != 0) row.rows = std::min(wanted.rows, most_patch_cells / row.cells);
    for (const int warps : {4, 8, 12, 16, 20, 24}) {
      for (const bool counts_outer : {false, true}) add(filled(staged, row, warps, counts_outer));
    }
  }
  return shapes;
}

/// On a flat tile `InRingFirst` is the same as `InRing`, and reading memory with a tall patch leaves too few
/// warps.
bool is_usual(const StagedPlan& plan) {
  if (!plan.staged->is_flat) return true;
  return plan.reads_memory() ? plan.shape.rows <= 2 : static_cast<Keep>(plan.shape.keep) != Keep::InRingFirst;
}

/// A longer turn takes many seconds to compile, and outgrows the instruction cache.
bool has_short_turn(const StagedPlan& plan) {
  constexpr Index longest_turn = 12'000;
  constexpr int for_a_list = 100;
  Index cost = 0;
  for (std::size_t k = 0; k < plan.tasks.size(); ++k) {
    const Stage& stage = *plan.staged->pass.tasks[k].stage;
    cost += (std::ssize(stage.results) + (stage.stores() ? stage.cost : for_a_list)) *
            std::ranges::count_if(plan.tasks[k].warps, [](const auto& warps) { return !warps.empty(); });
  }
  return cost * plan.shape.cells * plan.shape.rows <= longest_turn;
}

class StagedCandidates {
 public:
  /// Those that surely cost more than `slack` times the cheapest, or the `rival`, may be left out.
  StagedCandidates(DesignContext& context, const Pass& pass, double rival, double slack)
      : context_(context), pass_(pass), cheapest_(rival), slack_(slack) {}

  /// The cheapest first. A request that does not fit the pass counts for nothing.
  std::vector<StagedCandidate> all() {
    const TileShape& wanted = context_.setting.request.shape;
    if (context_.setting.request.general_only) return {};
    if (is_staged(wanted.scheme)) add_fitting(wanted);
    if (found_.empty()) add_fitting({});
    std::ranges::stable_sort(found_, {}, [](const StagedCandidate& one) { return one.assessed.cost; });
    return std::move(found_);
  }

 private:
  void add_fitting(const TileShape& wanted) {
    const Program& program = context_.program;
    const int vector = cells_in_piece(program.precision);
    for (const bool is_flat : {false, true}) {
      if (program.grid.dims == (is_flat ? 3 : 1) ||
          wanted.scheme == (is_flat ? Scheme::Staged : Scheme::Sheet))
        continue;
      const auto staged =
          make_staged_pass(context_, pass_, is_flat, wanted.saving != 0 ? wanted.saving : usual_saving);
      for (const TileShape& shape : staged ? tiles_for(*staged, vector, wanted) : std::set<TileShape>{}) {
        if (wanted.columns != 0 || may_be_cheapest(staged, shape))
          add_ways_to_keep(deal_out(staged, shape), wanted);
      }
    }
  }

  /// Laying a tile out takes much longer than this bound does.
  [[nodiscard]] bool may_be_cheapest(const std::shared_ptr<const StagedPass>& staged,
                                     const TileShape& shape) const {
    return least_cost(context_, *staged, shape) < slack_ * cheapest_;
  }

  void add_ways_to_keep(StagedPlan dealt, const TileShape& wanted) {
    if (!has_short_turn(dealt)) return;
    for (const Keep keep : {Keep::InRegisters, Keep::InRingFirst, Keep::InRing, Keep::InMemory}) {
      dealt.shape.keep = static_cast<int>(keep);
      const bool is_possible = dealt.staged->is_flat || keep != Keep::InMemory;
      if (!is_possible || (wanted.keep != 0 ? wanted.keep != dealt.shape.keep : !is_usual(dealt))) continue;
      const bool is_asked_for = wanted.warps != 0;
      if (!add(lay_out_rings(context_, dealt), is_asked_for) || wanted.prefetch != 0 || dealt.staged->is_flat)
        continue;
      StagedPlan further = dealt;
      further.shape.prefetch = 2;
      add(lay_out_rings(context_, std::move(further)), is_asked_for);
    }
  }

  /// Returns whether it fits, and is near the cheapest so far.
  bool add(StagedPlan plan, bool is_asked_for) {
    constexpr double near = 1.2;
    if (plan.shared_bytes > context_.setting.limits.shared_bytes) return false;
    const Assessment assessed = assess(context_, plan);
    constexpr double most_spills = 0.5;
    if (assessed.work.staged_spills > most_spills && !is_asked_for) return false;
    if (plan.shape.blocks == 0) plan.shape.blocks = assessed.blocks;
    found_.push_back({std::move(plan), assessed});
    cheapest_ = std::min(cheapest_, assessed.cost);
    return assessed.cost < near * slack_ * cheapest_;
  }

  DesignContext& context_;
  const Pass& pass_;
  double cheapest_;
  double slack_;
  std::vector<StagedCandidate> found_;
};

/// Neighbouring tiles drift apart along a chunk, and then no longer find each other's halos in the L2 cache.
Index longest_chunk(const DesignContext& context, const StagedPlan& plan, const Assessment& assessed) {
  const auto [before, after] = plan.extra_turns();
  const auto [computing, moving] = context.costs.times(assessed.work);
  return moving > computing ? std::max(48, 7 * (before + after)) : std::numeric_limits<Index>::max();
}

std::string summary_of(const StagedPlan& plan) {
  const auto shared = std::ranges::count_if(plan.staged->pass.values, &Value::is_local);
  return "staged kernel, " +
         (plan.own[1] == 1 ? fmt::format("strips of {} cells", plan.own[0])
                           : fmt::format("tiles of {} x {} cells", plan.own[0], plan.own[1])) +
         (shared > 0 ? ", " + counted(shared, "shared value") : "");
}

KernelDesign design_of(const DesignContext& context, const Pass& pass, const StagedCandidate& chosen) {
  const auto& [plan, assessed] = chosen;
  const StagedPass& staged = *plan.staged;
  return KernelDesign{.estimate = {.cost = assessed.cost,
                                   .work = assessed.work,
                                   .rim = widest(pass.halo().reach(), upright(plan.own, staged.dims)),
                                   .summary = summary_of(plan),
                                   .tile = to_text(TileRequest{.shape = plan.shape}),
                                   .takes_portions = true,
                                   .launches = plan.reads_memory() ? 0.25 : 1,
                                   .wraps = staged.wraps},
                      .threads = plan.threads(),
                      .least_blocks = plan.shape.blocks,
                      .shared_bytes = plan.shared_bytes,
                      .is_flat = staged.is_flat,
                      .tile = plan.own,
                      .alignment = {cells_in_piece(context.program.precision), 1, 1},
                      .extra_turns = plan.idle_turns(),
                      .chunking = Chunking::Tapered,
                      .longest_chunk = longest_chunk(context, plan, assessed),
                      .plan = plan};
}

}  // namespace

std::optional<KernelDesign> design_staged(DesignContext& context, const Pass& pass, double rival) {
  const std::vector<StagedCandidate> all = StagedCandidates(context, pass, rival, 1).all();
  return all.empty() ? std::nullopt : std::optional(design_of(context, pass, all[0]));
}

KernelDesign roomier_design(DesignContext& context, const Pass& pass, const KernelDesign& spilling,
                            int registers, int spilled_bytes) {
  // Some registers are spilled in several places.
  constexpr int bytes_for_register = 6;
  constexpr double dearest = 1.3;
  const auto& cramped = std::get<StagedPlan>(spilling.plan);
  context.missed_registers =
      std::max(0, registers + spilled_bytes / bytes_for_register - assess(context, cramped).registers);
  const std::vector<StagedCandidate> all = StagedCandidates(context, pass, infinity(), dearest).all();
  context.missed_registers = 0;
  if (all.empty()) return spilling;
  // A thread that has as few registers for as large a patch would spill too.
  const auto roomier = std::ranges::find_if(all, [&](const StagedCandidate& one) {
    const TileShape& shape = one.plan.shape;
    return one.assessed.cost < dearest * all[0].assessed.cost &&
           (allowed_registers(shape.warps * shape.blocks) > registers ||
            shape.cells * shape.rows < cramped.shape.cells * cramped.shape.rows);
  });
  KernelDesign design = design_of(context, pass, roomier == all.end() ? all[0] : *roomier);
  design.estimate.reason = spilling.estimate.reason;
  return design;
}

std::vector<TileShape> staged_shapes(DesignContext& context, const Pass& pass) {
  constexpr std::size_t most = 24;
  std::vector<TileShape> shapes;
  for (const StagedCandidate& one : StagedCandidates(context, pass, infinity(), 1.5).all()) {
    if (shapes.size() < most) shapes.push_back(one.plan.shape);
  }
  return shapes;
}

}  // namespace halocline
