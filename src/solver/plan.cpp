#include "solver/plan.hpp"

#include "io/snapshot.hpp"
#include "lang/limits.hpp"
#include "solver/timetable.hpp"

namespace halocline {
namespace {

class Planner {
 public:
  Planner(const Case& problem, const Partition& partition, Backend& backend)
      : program_(problem.program), partition_(partition), backend_(backend) {
    single_ = single_step(program_, [&](const Pass& first, const Pass& second, const Pass& joined) {
      constexpr std::size_t most_tasks = 64;
      return joined.tasks.size() <= most_tasks && cost(joined) < cost(first) + cost(second);
    });
    // A length that only comes up later is compiled then.
    constexpr int stops_looked_at = 10'000;
    const Timetable timetable(problem);
    const bool diagnostics_end_singly = diagnostics_need_single_step(program_);
    Index step = 0;
    for (int stop = 0; stop < stops_looked_at && step < problem.steps; ++stop) {
      const Index next = timetable.next_stop(step);
      stretches_.emplace(next - step, diagnostics_end_singly && timetable.takes_diagnostics(next));
      step = next;
    }
  }

  /// No deeper pass would ever run.
  [[nodiscard]] int useful_depth() const {
    int depth = 1;
    for (const auto& [length, ends_singly] : stretches_) {
      depth = std::max(depth, next_round_steps(length, limits::depth, ends_singly));
    }
    return depth;
  }

  /// Nanoseconds for a step; infinite if the back end cannot run it.
  [[nodiscard]] double cost_per_step(int depth) const {
    double total = 0;
    for (const Pass& pass : round_of(depth).passes) total += cost(pass);
    return total / depth;
  }

  [[nodiscard]] Plan plan(int depth) const {
    Plan plan{.partition = partition_,
              .depth = depth,
              .setup = setup_round(program_),
              .measure = reducing_round(program_, program_.measure),
              .guard = reducing_round(program_, program_.guard)};
    std::set<int>& lengths = plan.lengths = {depth};
    for (const auto& [length, ends_singly] : stretches_) {
      if (ends_singly) lengths.insert(1);
      lengths.insert(static_cast<int>((length - (ends_singly ? 1 : 0)) % depth));
    }
    lengths.erase(0);
    for (int steps = 1; steps <= depth; ++steps) plan.stepping.push_back(round_of(steps));
    count_memory(plan);
    return plan;
  }

  [[nodiscard]] Round round_of(int steps) const {
    return steps == 1 ? single_ : fused_steps(program_, steps);
  }

 private:
  /// The cells around the largest block that a halo takes in.
  [[nodiscard]] double halo_cells(Offset halo) const {
    return volume(widest_box(halo)) - volume(partition_.largest_block());
  }

  [[nodiscard]] Offset widest_box(Offset halo) const {
    Offset size = partition_.largest_block() + halo + halo;
    for (int axis = 0; axis < max_axes; ++axis) {
      if (!partition_.domain.periodic[axis]) size[axis] = std::min(size[axis], partition_.domain.size[axis]);
    }
    return size;
  }

  [[nodiscard]] double cost(const Pass& pass) const {
    // In nanoseconds: starting a kernel, and waiting for messages.
    constexpr double launch = 3'000;
    constexpr double exchange = 15'000;
    const auto estimate = backend_.estimate(pass);
    if (!estimate) return infinity();
    const double received = halo_cells(pass.halo());
    const double filling = partition_.ranks() > 1 ? exchange : launch;
    return estimate->cost * (volume(partition_.largest_block()) + received) + launch +
           (received > 0 ? filling : 0);
  }

  void count_memory(Plan& plan) const {
    const auto cell_bytes = static_cast<double>(bytes_of(program_.precision));
    std::vector<const Round*> rounds{&plan.setup, &plan.measure, &plan.guard};
    for (const Round& round : plan.stepping) rounds.push_back(&round);
    double working = 0;
    for (const Round* round : rounds) {
      plan.buffers = std::max(plan.buffers, round->buffers());
      for (const Pass& pass : round->passes) {
        plan.halo = widest(plan.halo, pass.halo());
        double bytes = backend_.estimate(pass).value_or(Estimate{}).scratch_bytes;
        for (const int input : pass.inputs) bytes += 2 * halo_cells(pass.values[input].halo) * cell_bytes;
        working = std::max(working, bytes);
      }
    }
    Offset stored = widest_box(plan.halo);
    // A row that does not begin at the grid's first cell may be padded at both ends.
    const Index first = partition_.parts[0] > 1 || partition_.domain.periodic[0] ? -1 : 0;
    stored[0] = aligned_layout({{first}, {stored[0], 1, 1}}, bytes_of(program_.precision)).row_pitch();
    const double array_bytes = volume(stored) * cell_bytes;
    plan.bytes_per_rank = static_cast<double>(plan.buffers) * array_bytes + working +
                          std::min<double>(array_bytes, io_piece_bytes);
  }

  const Program& program_;
  const Partition& partition_;
  Backend& backend_;
  Round single_;
  /// The steps between stops, and whether the last of them runs alone.
  std::set<std::pair<Index, bool>> stretches_;
};

}  // namespace

std::vector<const Round*> Plan::rounds() const {
  std::vector<const Round*> all{&setup};
  for (const int steps : lengths) all.push_back(&stepping[steps - 1]);
  all.insert(all.end(), {&measure, &guard});
  return all;
}

Layout Plan::layout(int rank, Precision precision) const {
  const Box block = partition.block(rank);
  return aligned_layout(partition.domain.with_halo(block, halo), bytes_of(precision));
}

Partition partition_for(const Program& program, int ranks, Offset wanted) {
  return choose_partition(program.grid.domain, program.grid.dims, ranks,
                          fused_steps(program, 1).passes[0].halo(), wanted);
}

int next_round_steps(Index remaining, int depth, bool ends_singly) {
  return static_cast<int>(std::clamp<Index>(remaining - (ends_singly ? 1 : 0), 1, depth));
}

Plan make_plan(const Case& problem, const Partition& partition, Backend& backend, int most_depth,
               double memory) {
  constexpr int deepest_unasked = 16;
  constexpr double worthwhile_gain = 0.97;
  const Planner planner(problem, partition, backend);
  int depth = 1;
  double least = planner.cost_per_step(1);
  for (int deeper = 2;
       deeper <= std::min(most_depth > 0 ? most_depth : deepest_unasked, planner.useful_depth()); ++deeper) {
    const double cost = planner.cost_per_step(deeper);
    if (cost == infinity()) break;
    if (most_depth == 0 && cost >= worthwhile_gain * least) continue;
    depth = deeper;
    least = cost;
  }
  Plan plan = planner.plan(depth);
  while (plan.bytes_per_rank > memory && plan.depth > 1) plan = planner.plan(plan.depth - 1);
  return plan;
}

}  // namespace halocline
