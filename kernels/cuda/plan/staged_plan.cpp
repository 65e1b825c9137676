// Lays a pass out in the registers and shared memory of the staged skeleton.
#include "kernels/cuda/plan/staged_plan.hpp"

namespace halocline {
namespace {

/// The patches that have any cell of a zone.
Box patches_of(const StagedPlan& plan, const Extent& zone) {
  const TileShape& shape = plan.shape;
  return {{-ceil_div(zone.below[0], shape.cells), -ceil_div(zone.below[1], shape.rows), 0},
          {shape.columns + ceil_div(zone.above[0], shape.cells),
           shape.bands + ceil_div(zone.above[1], shape.rows), 1}};
}

/// The outer patches with the most work come first, and so those with the same work share warps.
void deal_patches(StagedPlan& plan) {
  const StagedPass& staged = *plan.staged;
  std::vector<Box> zones;
  zones.reserve(staged.zones.size());
  for (const Extent& zone : staged.zones) zones.push_back(patches_of(plan, zone));
  std::vector<int> costs(zones.size());
  Box all = zones[0];
  for (std::size_t k = 0; k < staged.tasks.size(); ++k) {
    costs[staged.tasks[k].zone] += 1 + staged.pass.tasks[k].stage->cost;
    all = hull(all, zones[staged.tasks[k].zone]);
  }
  std::vector<std::tuple<int, unsigned, Offset>> outer;
  for_each_cell(all, [&](Offset patch) {
    int cost = 0;
    unsigned bits = 0;
    for (std::size_t zone = 0; zone < zones.size() && !zones[0].has(patch); ++zone) {
      if (costs[zone] == 0 || !zones[zone].has(patch)) continue;
      cost += costs[zone];
      bits |= 1U << zone;
    }
    if (cost > 0) outer.emplace_back(-cost, bits, patch);
  });
  std::ranges::stable_sort(outer, {}, [](const auto& one) { return std::pair{get<0>(one), get<1>(one)}; });

  const Index own = zones[0].cells();
  std::vector<unsigned> zones_of_warp(ceil_div(own + std::ssize(outer), cuda::warp_size));
  std::fill_n(zones_of_warp.begin(), ceil_div(own, cuda::warp_size), ~0U);
  for (const auto& [cost, bits, patch] : outer) {
    zones_of_warp[plan.patches() / cuda::warp_size] |= bits;
    plan.outer_patches.push_back(patch);
  }
  plan.deals = static_cast<int>(ceil_div(plan.patches(), plan.threads()));
  for (const StagedPass::Step& step : staged.tasks) {
    StagedTask& task =
        plan.tasks.emplace_back(StagedTask{.warps = std::vector<std::vector<int>>(plan.deals)});
    for (int warp = 0; warp < std::ssize(zones_of_warp); ++warp) {
      if ((zones_of_warp[warp] >> step.zone & 1U) != 0)
        task.warps[warp / plan.shape.warps].push_back(warp % plan.shape.warps);
    }
  }
}

/// What the tasks read of one value.
struct Demand {
  Ages sideways;
  /// Of threads' own patches, for each deal and for any.
  std::vector<Ages> own;
  Ages any_own;
  /// In cells from the tile's corner.
  Box cells;
  int last_sideways_phase = 0;
  int last_own_phase = 0;
};

class RingPlanner {
 public:
  RingPlanner(DesignContext& context, StagedPlan& plan)
      : context_(context), plan_(plan), staged_(*plan.staged), pass_(staged_.pass) {}

  void lay_out() {
    plan_.values = IdVector<ValueId, StagedValue>(pass_.values.size());
    for (const ValueId value : pass_.values.ids()) {
      const Extent& zone = staged_.zones[staged_.made[value].zone];
      demands_.add(
          {.own = std::vector<Ages>(plan_.deals),
           .cells = is_input(value) ? grown({{}, plan_.own}, zone) : cells_of(patches_of(plan_, zone))});
    }
    for (std::size_t task = 0; task < pass_.tasks.size(); ++task) add_reads(task);
    for (const ValueId value : pass_.values.ids()) choose_places(value);
    find_pitch();
    place_rings();
  }

 private:
  [[nodiscard]] bool is_input(ValueId value) const { return pass_.is_input(pass_.values[value]); }
  [[nodiscard]] bool is_mirrored(ValueId value) const {
    return !is_input(value) && staged_.ghosts[value] == StagedPass::Ghosts::Mirrored;
  }

  [[nodiscard]] Box cells_of(const Box& patches) const {
    const TileShape& shape = plan_.shape;
    return {{patches.lo[0] * shape.cells, patches.lo[1] * shape.rows, 0},
            {patches.hi[0] * shape.cells, patches.hi[1] * shape.rows, 1}};
  }

  /// A task waits for a barrier if it reads what other threads have made on this turn.
  void add_reads(std::size_t number) {
    const Task& task = pass_.tasks[number];
    const std::vector<Tap>& reads = patch_rows(context_, *task.stage, staged_.dims, plan_.shape);
    int& phase = plan_.tasks[number].phase;
    for (const Tap& read : reads) {
      const ValueId value = task.reads[read.input];
      if (is_input(value) || plan_.age_of(number, read) > 0) continue;
      phase = std::max(
          phase, plan_.values[value].phase + (is_own(plan_.shape, read) && !is_mirrored(value) ? 0 : 1));
    }
    const Box cells = cells_of(patches_of(plan_, staged_.zones[staged_.tasks[number].zone]));
    for (const Tap& read : reads) {
      Demand& demand = demands_[task.reads[read.input]];
      const int age = plan_.age_of(number, read);
      const Box first_rows = with_range(cells, 1, cells.lo[1], cells.hi[1] - plan_.shape.rows + 1);
      demand.cells =
          hull(demand.cells, shifted(first_rows, {read.offset[0] * plan_.shape.cells, read.offset[1]}));
      if (!is_own(plan_.shape, read) || is_mirrored(task.reads[read.input])) {
        demand.sideways.add(age);
        demand.last_sideways_phase = std::max(demand.last_sideways_phase, phase);
        continue;
      }
      demand.any_own.add(age);
      demand.last_own_phase = std::max(demand.last_own_phase, phase);
      for (int deal = 0; deal < plan_.deals; ++deal) {
        if (!plan_.tasks[number].warps[deal].empty()) demand.own[deal].add(age);
      }
    }
    for (const ValueId value : task.writes) plan_.values[value].phase = phase;
    const bool mirrors = std::ranges::any_of(task.writes, [&](ValueId value) { return is_mirrored(value); });
    plan_.phases = std::max(plan_.phases, phase + (mirrors ? 2 : 1));
  }

  void choose_places(ValueId id) {
    const Demand& demand = demands_[id];
    StagedValue& value = plan_.values[id];
    if (plan_.is_in_memory(id)) {
      value.held.resize(plan_.deals);
      return;
    }
    const Keep keep = plan_.reads_memory() ? Keep::InRegisters : static_cast<Keep>(plan_.shape.keep);
    const bool has_ring = is_input(id) || !demand.sideways.empty();
    int oldest_in_ring = has_ring ? std::max(demand.sideways.oldest, 0) : -1;
    if (has_ring && keep == Keep::InRing) oldest_in_ring = std::max(oldest_in_ring, demand.any_own.oldest);
    value.slots = oldest_in_ring + 1 + (is_input(id) && !staged_.is_flat ? plan_.shape.prefetch : 0);
    // Registers take their youngest plane from the ring, or from the stage that makes it.
    for (const Ages& own : demand.own) {
      Ages held = own;
      if (keep == Keep::InRegisters) {
        held.youngest = is_input(id) ? std::min(own.youngest, oldest_in_ring) : 0;
      } else {
        held = own.oldest > oldest_in_ring ? Ages{std::max(oldest_in_ring, 0), own.oldest} : Ages{};
      }
      value.held.push_back(held);
    }
    const bool own_reads_ring = keep != Keep::InRegisters || is_input(id);
    value.last_phase = std::max({value.phase + (is_mirrored(id) ? 1 : 0), demand.last_sideways_phase,
                                 own_reads_ring ? demand.last_own_phase : 0});
    value.top = static_cast<int>(demand.cells.lo[1]);
    value.rows = static_cast<int>(demand.cells.size()[1]);
  }

  void find_pitch() {
    const Index piece = cells_in_piece(context_.program.precision);
    Box all{{}, plan_.own};
    for (const ValueId value : pass_.values.ids()) {
      if (plan_.values[value].slots > 0) all = hull(all, demands_[value].cells);
    }
    plan_.margin = static_cast<int>(round_up(-all.lo[0], piece));
    plan_.pitch = plan_.margin + static_cast<int>(round_up(all.hi[0], piece));
  }

  /// Rings of one plane that are used in different phases share memory.
  void place_rings() {
    struct Taken {
      Index begin;
      Index end;
      int first_phase;
      int last_phase;
    };
    std::vector<Taken> taken;
    for (const ValueId id : pass_.values.ids()) {
      StagedValue& value = plan_.values[id];
      const Index bytes = bytes_of(context_.program.precision) * value.slots * value.rows * plan_.pitch;
      const bool is_brief = value.slots == 1;
      Taken own{0, bytes, is_brief ? value.phase : 0, is_brief ? value.last_phase : plan_.phases};
      for (const Taken& other : taken) {
        if (own.begin < other.end && other.begin < own.end && own.first_phase <= other.last_phase &&
            other.first_phase <= own.last_phase) {
          own.begin = other.end;
          own.end = own.begin + bytes;
        }
      }
      taken.insert(std::ranges::upper_bound(taken, own.begin, {}, &Taken::begin), own);
      value.at = own.begin;
      plan_.shared_bytes = std::max(plan_.shared_bytes, own.end);
    }
  }

  DesignContext& context_;
  StagedPlan& plan_;
  const StagedPass& staged_;
  const Pass& pass_;
  IdVector<ValueId, Demand> demands_;
};

}  // namespace

std::pair<int, int> StagedPlan::extra_turns() const {
  std::pair<int, int> turns{-(1 << 20), 0};
  const auto add = [&](const StagedPass::Step& step) {
    turns.first = std::max(turns.first, static_cast<int>(step.needed.below[2]) - step.lag);
    turns.second = std::max(turns.second, static_cast<int>(step.needed.above[2]) + step.lag);
  };
  std::ranges::for_each(staged->made, add);
  std::ranges::for_each(staged->tasks, add);
  return turns;
}

const std::vector<Tap>& patch_rows(DesignContext& context, const Stage& stage, int dims,
                                   const TileShape& shape) {
  const auto [known, is_new] = context.patch_rows.try_emplace({&stage, {shape.cells, shape.rows, dims}});
  if (!is_new) return known->second;
  std::set<Tap> rows;
  for (const auto& [input, cell] : patch_reads(taps_of(stage, dims), shape))
    rows.insert({input, {floor_div(cell[0], shape.cells), cell[1], cell[2]}});
  return known->second = {rows.begin(), rows.end()};
}

StagedPlan deal_out(std::shared_ptr<const StagedPass> staged, const TileShape& shape) {
  StagedPlan plan{.staged = std::move(staged),
                  .shape = shape,
                  .own = {Index{shape.columns} * shape.cells, Index{shape.bands} * shape.rows, 1}};
  deal_patches(plan);
  return plan;
}

StagedPlan lay_out_rings(DesignContext& context, StagedPlan plan) {
  RingPlanner(context, plan).lay_out();
  return plan;
}

}  // namespace halocline
