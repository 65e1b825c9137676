#include "tuning/tuner.hpp"

#include "kernels/parallel.hpp"
#include "runtime/backends.hpp"
#include "runtime/cores.hpp"
#include "runtime/rank_memory.hpp"
#include "tuning/benchmark.hpp"

namespace halocline {
namespace {

/// A tuning with its plan, and the back end that holds the designs of its kernels.
struct Candidate {
  Tuning tuning;
  std::unique_ptr<Backend> backend;
  Plan plan;
};

/// The tiles that a candidate's back end suggests for the longest pass of one of its rounds.
std::vector<Tuning> other_tiles(const Candidate& candidate, const Round& round) {
  if (round.passes.empty()) return {};
  Backend& backend = *candidate.backend;
  const auto cost = [&](const Pass& pass) { return estimate_of(backend, pass).cost; };
  std::vector<Tuning> all;
  for (const TileRequest& other : backend.alternatives(*std::ranges::max_element(round.passes, {}, cost)))
    all.push_back({round.steps, other});
  return all;
}

class Tuner {
 public:
  Tuner(const Case& problem, Machine& machine, const SolverOptions& options, double seconds_each,
        std::function<void(const Trial&)> report)
      : problem_(problem),
        machine_(machine),
        options_(options),
        seconds_each_(seconds_each),
        report_(std::move(report)),
        threads_(default_threads(machine.communicator)) {
    machine.communicator.agree([&] {
      partition_ =
          partition_for(problem.program, machine.communicator.size(), options.split, machine.target.network);
    });
    memory_ = memory_for_arrays(machine, partition_);
  }

  Trial run() {
    constexpr int most_climbs = 3;
    Candidate usual = planned({options_.depth, {}});
    usual.tuning.depth = usual.plan.depth;
    time(std::move(usual));
    time_all(most_promising());
    for (int climb = 0; climb < most_climbs; ++climb) {
      const std::string start = best_.tuning.text();
      time_all(all_planned(neighbours()));
      if (best_.tuning.text() == start) break;
    }
    machine_.communicator.on_root([&] {
      store_tuning(
          tuning_path(problem_.program, partition_, machine_.target.backend, machine_.device->name()),
          best_.tuning);
    });
    return {best_.tuning, best_rate_};
  }

 private:
  [[nodiscard]] Candidate planned(const Tuning& tuning) const {
    const Builder build = [this](const std::string& code) {
      return machine_.target.compiler ? KernelCache().build(*machine_.target.compiler, code) : "";
    };
    auto backend = make_backend(problem_.program, machine_.target, partition_.largest_subdomain(),
                                tuning.tile, build, nullptr);
    Plan plan = make_plan(problem_, partition_, *backend, tuning.depth, memory_, machine_.target.network);
    return {tuning, std::move(backend), std::move(plan)};
  }

  /// Leaves out those that have been timed, and those that cannot go as deep as they ask.
  [[nodiscard]] std::vector<Candidate> all_planned(std::vector<Tuning> tunings) const {
    std::set<std::string> seen = tried_;
    std::erase_if(tunings, [&](const Tuning& one) { return !seen.insert(one.text()).second; });
    std::vector<Candidate> all(tunings.size());
    parallel_for(std::ssize(all), threads_, [&](Index k, int /*thread*/) { all[k] = planned(tunings[k]); });
    std::erase_if(all, [](const Candidate& one) { return one.plan.depth != one.tuning.depth; });
    return all;
  }

  [[nodiscard]] int deepest() const {
    constexpr int deepest_unasked = 32;
    return options_.depth > 0 ? options_.depth : deepest_unasked;
  }

  [[nodiscard]] std::vector<Candidate> most_promising() const {
    constexpr std::size_t most = 24;
    const Candidate deep = planned({deepest(), {}});
    std::vector<Tuning> tunings;
    for (const Round& round : deep.plan.stepping)
      std::ranges::move(other_tiles(deep, round), std::back_inserter(tunings));
    std::vector<Candidate> all = all_planned(std::move(tunings));
    std::ranges::stable_sort(all, {}, [](const Candidate& one) { return one.plan.step_cost; });
    all.resize(std::min(most, all.size()));
    return all;
  }

  [[nodiscard]] std::vector<Tuning> neighbours() const {
    const auto& [depth, tile] = best_.tuning;
    std::vector<Tuning> all = other_tiles(best_, best_.plan.stepping.back());
    for (const int other : {depth - 1, depth + 1, depth + 2, 2 * depth}) {
      if (other >= 1 && other <= deepest()) all.push_back({other, tile});
    }
    return all;
  }

  void time_all(std::vector<Candidate> all) {
    machine_.communicator.on_root([&] {
      parallel_for(std::ssize(all), threads_,
                   [&](Index k, int /*thread*/) { all[k].backend->fill_cache(all[k].plan.rounds()); });
    });
    for (Candidate& candidate : all) time(std::move(candidate));
  }

  void time(Candidate candidate) {
    // A smaller gain may be noise.
    constexpr double least_gain = 1.01;
    tried_.insert(candidate.tuning.text());
    const double rate =
        run_benchmark(problem_, machine_, candidate.tuning.applied_to(options_), 0, seconds_each_)
            .gcells_per_second;
    report_({candidate.tuning, rate});
    if (rate <= least_gain * best_rate_) return;
    best_ = std::move(candidate);
    best_rate_ = rate;
  }

  const Case& problem_;
  Machine& machine_;
  SolverOptions options_;
  double seconds_each_;
  std::function<void(const Trial&)> report_;
  double memory_ = 0;
  int threads_;
  Partition partition_;
  std::set<std::string> tried_;
  Candidate best_;
  double best_rate_ = 0;
};

}  // namespace

Trial tune(const Case& problem, Machine& machine, const SolverOptions& options, double seconds_each,
           const std::function<void(const Trial&)>& report) {
  return Tuner(problem, machine, options, seconds_each, report).run();
}

}  // namespace halocline
