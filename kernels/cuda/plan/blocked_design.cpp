// Chooses the scheme and the tile of the time-blocked skeleton.
#include <fmt/format.h>

#include <numeric>

#include "ir/weighted_sum.hpp"
#include "kernels/cuda/plan/kernel_design.hpp"
#include "transforms/edges.hpp"

namespace halocline {
namespace {

struct Candidate {
  BlockedPlan plan;
  Assessment assessed;
};

/// The skeleton indexes within a plane in 32 bits, and unrolls everything.
bool suits_blocking(const DesignContext& context, const Pass& pass) {
  constexpr std::size_t most_tasks = 64;
  const Grid& grid = context.program.grid;
  const Offset stored =
      upright(context.setting.subdomain + pass.halo().reach() + pass.halo().reach(), grid.dims);
  if (grid.dims == 1 || pass.reduces() || pass.has_regions() || pass.inputs.empty() ||
      !pass.lists().empty() || pass.tasks.size() > most_tasks)
    return false;
  if (std::ranges::max(grid.domain.size) > Index{1} << 30U ||
      volume({stored[0] + 1024, stored[1] + (grid.dims == 3 ? 1024 : 0),
              bytes_of(context.program.precision)}) > 0x1p31) {
    return false;
  }
  return std::ranges::all_of(pass.tasks, [&](const Task& task) {
    // Near a face the code grows with the square of the reach, so a wide weighted sum does better in
    // sums.cuh.
    const bool is_sum = as_weighted_sum(context.program.graph, *task.stage).has_value();
    // The skeleton looks for pins only in the outermost layer.
    return is_compact(*task.stage) &&
           std::ranges::max(pinned_layers(context.program.graph, *task.stage)) <= 1 &&
           (!is_sum || std::ranges::max(task.stage->reach()) <= 2);
  });
}

/// The shapes that are worth trying with a scheme.
std::vector<TileShape> usual_shapes(const Pass& pass, Scheme scheme, bool has_strips, int vector) {
  using Patches = std::vector<std::pair<int, int>>;
  constexpr int lanes = cuda::warp_size;
  std::vector<TileShape> shapes;
  if (has_strips) {
    const int prefetch = pass.inputs.size() == 1 ? 6 : 4;
    for (int cells = vector / 2; cells <= 4 * vector; cells *= 2) {
      for (const int segments : {1, 2, 4})
        shapes.push_back({scheme, cells, 1, lanes, segments, prefetch, scheme == Scheme::Planes ? 3 : 2});
    }
    return shapes;
  }
  const bool is_flat = scheme == Scheme::Flat;
  const int ahead = is_flat ? 1 : 2;
  for (const auto& [rows, warps] : is_flat ? Patches{{8, 8}, {4, 16}, {4, 8}}
                                           : Patches{{4, 8}, {3, 12}, {2, 16}, {2, 12}, {2, 8}, {1, 16}}) {
    for (const auto& [cells, across] : Patches{{vector, lanes}, {vector / 2, lanes}, {vector, lanes / 2}}) {
      if (across * cells >= (across == lanes ? lanes : 2 * lanes))
        shapes.push_back({scheme, cells, rows, across, warps, ahead, ahead});
    }
  }
  // A cluster's rings have three slots. Larger clusters leave multiprocessors idle.
  if (scheme == Scheme::Planes)
    shapes.push_back({.scheme = scheme,
                      .cells = vector,
                      .rows = 4,
                      .lanes = lanes,
                      .warps = 8,
                      .prefetch = 3,
                      .unroll = 3,
                      .cluster = 2});
  return shapes;
}

/// The usual shapes, with whatever `wanted` fixes put in.
std::set<TileShape> shapes_for(const Program& program, const Pass& pass, Scheme scheme,
                               const TileShape& wanted) {
  const int vector = cells_in_piece(program.precision);
  const bool has_strips = program.grid.dims == 2 && scheme != Scheme::Flat;
  std::set<TileShape> shapes;
  for (TileShape shape : usual_shapes(pass, scheme, has_strips, vector)) {
    for (const auto member :
         {&TileShape::cells, &TileShape::rows, &TileShape::lanes, &TileShape::warps, &TileShape::prefetch,
          &TileShape::unroll, &TileShape::blocks, &TileShape::cluster}) {
      if (wanted.*member != 0) shape.*member = wanted.*member;
    }
    shape.cells = std::min(shape.cells, has_strips ? 4 * vector : vector);
    if (has_strips) {
      shape.rows = 1;
      shape.lanes = cuda::warp_size;
      shape.warps = std::gcd(shape.warps, pass.tasks.back().step + 1);
    }
    shapes.insert(shape);
  }
  return shapes;
}

/// A longer turn is slow to compile, and has so much arithmetic that blocking gains nothing.
bool has_short_turns(const DesignContext& context, const Pass& pass, const TileShape& shape) {
  constexpr int longest_turn = 2400;
  int cost = 0;
  for (const Task& task : pass.tasks) cost += context.forms.at(task.stage).edge.cost;
  return cost * shape.cells * shape.rows <= longest_turn;
}

/// Makes each of a pass's pipelines once.
class Candidates {
 public:
  Candidates(DesignContext& context, const Pass& pass) : context_(context), pass_(pass) {}

  /// The cheapest first. A request that does not fit the pass counts for nothing.
  std::vector<Candidate> all() {
    const TileRequest& request = context_.setting.request;
    if (request.general_only || !suits_blocking(context_, pass_)) return {};
    std::vector<Candidate> found = fitting(request.shape);
    if (found.empty() && request.shape != TileShape{}) found = fitting({});
    std::ranges::stable_sort(found, {}, [](const Candidate& one) { return one.assessed.cost; });
    return found;
  }

 private:
  std::vector<Candidate> fitting(const TileShape& wanted) {
    constexpr double most_flat_cells = 0x1p24;
    const bool may_be_flat =
        context_.program.grid.dims == 2 && volume(context_.setting.subdomain) <= most_flat_cells;
    std::vector<Candidate> found;
    for (const Scheme scheme : {Scheme::Planes, Scheme::Partials, Scheme::Flat}) {
      if ((scheme == Scheme::Flat && !may_be_flat) ||
          (wanted.scheme != Scheme::Any && scheme != wanted.scheme))
        continue;
      for (const TileShape& shape : shapes_for(context_.program, pass_, scheme, wanted)) {
        std::optional<BlockedPlan> plan = plan_with(shape);
        if (!plan) continue;
        const Assessment assessed = assess(context_, *plan);
        const int room = std::min(most_registers, register_file / (cuda::warp_size * shape.warps) / 8 * 8);
        if (assessed.registers > (wanted.cells != 0 ? 2 * most_registers : room)) continue;
        if (shape.blocks == 0) plan->shape.blocks = std::min(assessed.blocks, 2);
        found.push_back({std::move(*plan), assessed});
      }
    }
    return found;
  }

  std::optional<BlockedPlan> plan_with(TileShape shape) {
    const Grid& grid = context_.program.grid;
    const int segments = grid.dims == 2 && shape.scheme != Scheme::Flat ? shape.warps : 1;
    const auto main = pipeline(shape.scheme, segments);
    const auto planes = pipeline(Scheme::Planes, segments);
    if (!main || !has_short_turns(context_, planes->pass, shape)) return std::nullopt;
    std::optional<BlockedPlan> plan = lay_out_tile(context_, main, shape);
    if (plan && shape.scheme == Scheme::Partials && !grid.domain.periodic[grid.dims - 1]) {
      shape.prefetch = 1;
      plan->ends =
          std::make_shared<const BlockedPlan>(lay_out_tile(context_, planes, shape).value_or(BlockedPlan{}));
      plan->shared_bytes = std::max(plan->shared_bytes, plan->ends->shared_bytes);
    }
    return plan && plan->shared_bytes <= context_.setting.limits.shared_bytes ? plan : std::nullopt;
  }

  std::shared_ptr<const Pipeline> pipeline(Scheme scheme, int segments) {
    const auto [known, is_new] = pipelines_.try_emplace({scheme, segments});
    if (is_new) known->second = make_pipeline(context_, pass_, scheme, segments);
    return known->second;
  }

  DesignContext& context_;
  const Pass& pass_;
  std::map<std::pair<Scheme, int>, std::shared_ptr<const Pipeline>> pipelines_;
};

std::string summary_of(const BlockedPlan& plan) {
  const Offset whole = plan.whole();
  std::string text = plan.pipeline->dims == 2 ? fmt::format("strips of {} cells", whole[0])
                                              : fmt::format("tiles of {} x {} cells", whole[0], whole[1]);
  if (plan.pipeline->segments > 1) text += fmt::format(" in a pipeline of {} warps", plan.pipeline->segments);
  if (plan.cluster() > 1) text += fmt::format(" in clusters of {} blocks", plan.cluster());
  return "blocked kernel, " + text + (plan.shape.scheme == Scheme::Partials ? ", partial results" : "");
}

}  // namespace

std::optional<KernelDesign> design_blocked(DesignContext& context, const Pass& pass) {
  const std::vector<Candidate> all = Candidates(context, pass).all();
  if (all.empty()) return std::nullopt;
  const BlockedPlan& plan = all[0].plan;
  const int dims = plan.pipeline->dims;
  return KernelDesign{.estimate = {.cost = all[0].assessed.cost,
                                   .work = all[0].assessed.work,
                                   .rim = widest(pass.halo().reach(),
                                                 upright(plan.own - plan.period + Offset{1, 1, 1}, dims)),
                                   .summary = summary_of(plan),
                                   .tile = to_text(TileRequest{.shape = plan.shape}),
                                   .takes_portions = true,
                                   .shuns_in_place = !context.fits_in_cache(pass)},
                      .threads = cuda::warp_size * plan.shape.warps,
                      .least_blocks = plan.shape.blocks,
                      .cluster = plan.cluster(),
                      .shared_bytes = plan.shared_bytes,
                      .is_flat = plan.shape.scheme == Scheme::Flat,
                      .tile = plan.own,
                      .alignment = plan.period,
                      .extra_turns = plan.extra_turns(),
                      .chunking = Chunking::Tapered,
                      .plan = plan};
}

KernelDesign design_without_cluster(DesignContext& context, const Pass& pass, const KernelDesign& spilling) {
  context.shuns_clusters = true;
  KernelDesign design = design_blocked(context, pass).value_or(spilling);
  context.shuns_clusters = false;
  design.estimate.reason = spilling.estimate.reason;
  return design;
}

std::vector<TileShape> blocked_shapes(DesignContext& context, const Pass& pass) {
  const std::vector<Candidate> all = Candidates(context, pass).all();
  std::vector<TileShape> shapes(all.size());
  std::ranges::transform(all, shapes.begin(), [](const Candidate& one) { return one.plan.shape; });
  return shapes;
}

}  // namespace halocline
