#include "schedule/plan.hpp"

#include "ir/limits.hpp"
#include "schedule/memory.hpp"
#include "schedule/timetable.hpp"
#include "schedule/traffic.hpp"

namespace halocline {
namespace {

/// The steps between stops and samples, closing steps aside. If parameters move the end of the run, they must
/// not change the kernels, so it is planned as if it had no end.
std::set<Index> stretches_of(const Case& problem, const std::vector<const Probe*>& in_kernels) {
  // A length that only comes up later is compiled then.
  constexpr int stops_looked_at = 10'000;
  const Index last = problem.has_parametric_steps ? limits::steps : problem.steps;
  const Timetable timetable(problem, last, in_kernels);
  std::set<Index> stretches;
  Index step = 0;
  for (int stop = 0; stop < stops_looked_at && step < last; ++stop) {
    const Index adapted =
        problem.program.adaptive ? round_up(step + 1, problem.program.adaptive->every) : last;
    const Index next = timetable.next_sample(step, std::min(adapted, timetable.next_stop(step)));
    if (next == last && problem.has_parametric_steps) break;
    const bool closes =
        problem.program.closing_step && (timetable.stops_at(next) || timetable.sample_needs_closing(next));
    stretches.insert(next - step - (closes ? 1 : 0));
    step = next;
  }
  return stretches;
}

enum class Cutting : std::uint8_t {
  /// A single step is cut where the cost model says, and around each source. Probes come between rounds.
  ByCost,
  /// Each round is one pass, which adds the sources and samples the probes.
  WithLists,
  /// A pass for each stage, which most often updates in place. Nothing is hoisted.
  ByStage
};

struct DepthChoice {
  int depth = 1;
  double cost_per_step = 0;
};

class Planner {
 public:
  Planner(const Case& problem, const Partition& partition, const Network& network, Estimator& backend,
          Cutting cutting)
      : program_(problem.program),
        stepping_(cutting == Cutting::ByStage && program_.unhoisted ? *program_.unhoisted
                                                                    : static_cast<const Stepping&>(program_)),
        partition_(partition),
        network_(network.coarse()),
        backend_(backend),
        cutting_(cutting),
        probes_(cutting == Cutting::WithLists ? probes_for_a_kernel(program_) : std::vector<const Probe*>{}),
        single_(cutting == Cutting::WithLists ? fused_steps(program_, 1, probes_) : cut(stepping_.step)),
        stretches_(stretches_of(problem, probes_)),
        longest_stretch_(std::min(problem.steps, stretches_.empty() ? problem.steps : *stretches_.rbegin())),
        has_parametric_steps_(problem.has_parametric_steps) {}

  /// With `most_depth` 0 the fastest; otherwise the deepest that can run, up to that.
  [[nodiscard]] DepthChoice choose_depth(int most_depth) const {
    constexpr int deepest_unasked = 24;
    constexpr double worthwhile_gain = 0.99;
    int depth = 1;
    double least = cost_per_step(1);
    const int deepest =
        least == infinity() ? 1 : std::min(most_depth > 0 ? most_depth : deepest_unasked, useful_depth());
    for (int deeper = 2; deeper <= deepest; ++deeper) {
      const double cost = cost_per_step(deeper);
      // A kernel with lists is slow to design, and once past its best depth it only gets worse.
      if (cost == infinity() || (most_depth == 0 && cutting_ == Cutting::WithLists && deeper > depth + 2))
        break;
      if (most_depth == 0 && cost >= worthwhile_gain * least) continue;
      depth = deeper;
      least = cost;
    }
    return {depth, least};
  }

  /// Nanoseconds for a step; infinite if the back end cannot run it.
  [[nodiscard]] double cost_per_step(int depth) const {
    double total = 0;
    for (const Pass& pass : round_of(depth).passes) total += cost(pass);
    for (const Probe& probe : program_.probes) {
      if (std::ranges::count(probes_, &probe) == 0)
        total += backend_.cost_model().launch_nanoseconds * depth / static_cast<double>(probe.every);
    }
    return total / depth;
  }

  [[nodiscard]] Plan plan(int depth) const {
    Plan plan{.partition = partition_,
              .depth = depth,
              .step_cost = cost_per_step(depth),
              .setup = single_round(program_, stepping_.setup),
              .measure = single_round(program_, program_.measure),
              .finite_check = single_round(program_, program_.finite_check),
              .probes_in_kernels = probes_};
    if (program_.adaptive) plan.step_size = single_round(program_, program_.adaptive->measure);
    for (const Probe& probe : program_.probes) plan.probes.push_back(single_round(program_, probe.sampling));
    for (const Quantity& quantity : program_.quantities)
      plan.quantities.push_back(single_round(program_, quantity.making));
    if (stepping_.closing_step) plan.closing_step = fitted_to_kernels(cut(*stepping_.closing_step));
    std::set<int>& lengths = plan.lengths = {depth};
    for (const Index length : stretches_) lengths.insert(static_cast<int>(length % depth));
    if (has_parametric_steps_) lengths.insert(1);
    lengths.erase(0);
    for (int steps = 1; steps <= depth; ++steps) plan.stepping.push_back(fitted_to_kernels(round_of(steps)));
    count_memory(program_, backend_, plan);
    return plan;
  }

 private:
  /// No deeper pass would ever run.
  [[nodiscard]] int useful_depth() const {
    const bool fuses =
        cutting_ == Cutting::WithLists || (program_.dense_sources.empty() && can_fuse_steps(program_));
    return fuses ? static_cast<int>(std::clamp<Index>(longest_stretch_, 1, limits::depth)) : 1;
  }

  [[nodiscard]] Round round_of(int steps) const {
    return steps == 1 ? single_ : fused_steps(program_, steps, probes_);
  }

  [[nodiscard]] Round fitted_to_kernels(Round round) const {
    for (Pass& pass : round.passes) {
      const Estimate estimate = estimate_of(backend_, pass);
      round.wraps.push_back(estimate.wraps);
      round.hides_exchange.push_back(exchange(pass, estimate).overlaps);
      if (!estimate.shuns_in_place || cutting_ == Cutting::ByStage) continue;
      for (Value& value : pass.values) value.replaces = {};
    }
    return round;
  }

  [[nodiscard]] Round cut(const Sequence& step) const {
    if (cutting_ == Cutting::ByStage) return single_round(program_, step);
    return single_round(program_, step, [&](const Pass& first, const Pass& second, const Pass& joined) {
      constexpr std::size_t most_tasks = 64;
      return joined.tasks.size() <= most_tasks && cost(joined) < cost(first) + cost(second);
    });
  }

  [[nodiscard]] bool sends_messages() const { return partition_.ranks() > 1 || network_.carries_own_halos; }

  [[nodiscard]] ExchangeTime exchange(const Pass& pass, const Estimate& estimate) const {
    if (!sends_messages()) return {};
    const CostModel& costs = backend_.cost_model();
    return exchange_time(traffic_of(program_, partition_, network_, pass, estimate.wraps), partition_,
                         network_,
                         {1e-9 * estimate.cost * volume(partition_.largest_subdomain()), estimate.rim,
                          1e9 * costs.packed_bytes_per_nanosecond, 1e-9 * costs.launch_nanoseconds});
  }

  [[nodiscard]] double cost(const Pass& pass) const {
    const double launch = backend_.cost_model().launch_nanoseconds;
    if (pass.first_stage().is_sparse()) return launch;
    const auto estimate = backend_.estimate(pass);
    if (!estimate) return infinity();
    const double received = halo_cells(partition_, without_axes(pass.halo(), estimate->wraps));
    const auto [packing, waiting, overlaps] = exchange(pass, *estimate);
    const double wrapping = received > 0 ? launch : 0;
    return estimate->cost * (volume(partition_.largest_subdomain()) + received) +
           launch * estimate->launches + (sends_messages() ? 1e9 * (packing + waiting) : wrapping);
  }

  const Program& program_;
  const Stepping& stepping_;
  const Partition& partition_;
  Network network_;
  Estimator& backend_;
  Cutting cutting_;
  std::vector<const Probe*> probes_;
  Round single_;
  std::set<Index> stretches_;
  Index longest_stretch_;
  bool has_parametric_steps_;
};

}  // namespace

std::vector<const Round*> Plan::rounds() const {
  std::vector<const Round*> all{&setup};
  for (const int steps : lengths) all.push_back(&stepping[steps - 1]);
  if (closing_step) all.push_back(&*closing_step);
  all.insert(all.end(), {&measure, &finite_check, &step_size});
  for (const auto* list : {&probes, &quantities}) {
    for (const Round& round : *list) all.push_back(&round);
  }
  return all;
}

Index Plan::buffers() const { return buffer_counts.contains({}) ? buffer_counts.at({}).most : 0; }

std::string Plan::arrays_text() const {
  Index in_regions = 0;
  for (const auto& [region, count] : buffer_counts) in_regions += region ? count.most : 0;
  return counted(buffers(), "array") + (masks > 0 ? " and " + counted(masks, "mask") : "") +
         (in_regions > 0 ? " and " + counted(in_regions, "region") : "");
}

Layout Plan::layout(int rank, Precision precision) const {
  // Tiles in shared memory are as wide on both sides, so there is room for what they fetch and never use.
  const Box needed = partition.domain.with_halo(partition.subdomain(rank), both_ways(halo.reach()));
  return aligned_layout(needed, bytes_of(precision));
}

void Plan::set_overlap(bool overlaps) {
  for (Round& round : stepping) round.hides_exchange.assign(round.passes.size(), overlaps);
}

int Plan::next_round_steps(Index remaining, bool only_compiled) const {
  const auto steps = static_cast<int>(std::min<Index>(remaining, depth));
  return only_compiled ? *std::prev(lengths.upper_bound(steps)) : steps;
}

Partition partition_for(const Program& program, int ranks, Offset wanted, const Network& network) {
  return choose_partition(program.grid.domain, program.grid.dims, ranks,
                          fused_steps(program, 1).passes[0].halo().reach(), wanted, network.coarse());
}

Plan make_plan(const Case& problem, const Partition& partition, Estimator& backend, int most_depth,
               double memory, const Network& network) {
  const Program& program = problem.program;
  std::vector<Planner> planners{{problem, partition, network, backend, Cutting::ByCost}};
  if (backend.takes_lists() && can_fuse_steps(program) && sources_fit_a_kernel(program) &&
      (!program.dense_sources.empty() || !probes_for_a_kernel(program).empty()))
    planners.emplace_back(problem, partition, network, backend, Cutting::WithLists);
  std::vector<DepthChoice> choices;
  choices.reserve(planners.size());
  for (const Planner& planner : planners) choices.push_back(planner.choose_depth(most_depth));
  const auto best = std::ranges::min_element(choices, {}, [&](const DepthChoice& choice) {
    return std::pair{most_depth > 0 ? -choice.depth : 0, choice.cost_per_step};
  });
  const Planner& planner = planners[best - choices.begin()];
  Plan plan = planner.plan(best->depth);
  while (plan.bytes_per_rank > memory && plan.depth > 1) plan = planner.plan(plan.depth - 1);
  if (plan.bytes_per_rank <= memory) return plan;
  Plan lean = Planner(problem, partition, network, backend, Cutting::ByStage).plan(1);
  return lean.bytes_per_rank < plan.bytes_per_rank ? lean : plan;
}

}  // namespace halocline
