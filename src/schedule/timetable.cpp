#include "schedule/timetable.hpp"

#include <cmath>

#include "ir/limits.hpp"

namespace halocline {
namespace {

bool has_diagnostics(const Program& program) {
  return !program.diagnostics.empty() || program.stop != no_node;
}

}  // namespace

OutputTimes output_times(const Case& problem) {
  OutputTimes times{has_diagnostics(problem.program) ? problem.output.diagnostics_time : 0,
                    problem.output.has_snapshots() ? problem.output.snapshot_time : 0};
  for (const View& view : problem.output.views) times.views.push_back(view.time);
  return times;
}

Timetable::Timetable(const Case& problem, Index last, const std::vector<const Probe*>& in_kernels)
    : last_(last),
      diagnostics_every_(has_diagnostics(problem.program) ? problem.output.diagnostics_every : 0),
      snapshot_every_(problem.output.has_snapshots() ? problem.output.snapshot_every : 0),
      checkpoint_every_(problem.output.checkpoint_every) {
  const Program& program = problem.program;
  if (!program.adaptive) {
    const OutputTimes times = output_times(problem);
    diagnostics_steps_ = times.diagnostics / problem.dt;
    snapshot_steps_ = times.snapshots / problem.dt;
  }
  for (const View& view : problem.output.views) {
    views_.push_back({view.every, program.adaptive ? 0 : view.time / problem.dt});
    has_averages_ = has_averages_ || view.averages;
  }
  const auto is_often = [](Index every) { return every > 0 && every <= 2 * steps_between_checks; };
  if (program.closing_step && !is_often(diagnostics_every_) && !is_often(snapshot_every_))
    check_every_ = steps_between_checks;
  for (const Probe& probe : program.probes) {
    if (std::ranges::count(in_kernels, &probe) > 0) continue;
    samples_every_[probe.every] |= std::ranges::any_of(program.setup.carries, [&](const Carry& carry) {
      return probe.sampling.reads(carry.to) && !program.step.leaves(carry.to);
    });
  }
}

Index Timetable::next_stop(Index step) const {
  Index next = has_averages_ ? std::min(last_, step + 1) : last_;
  for (const auto& [every, interval] : views_) {
    if (every > 0) next = std::min(next, round_up(step + 1, every));
    if (interval > 0) next = std::min(next, next_timed(step, interval));
  }
  for (const Index every : {diagnostics_every_, snapshot_every_, checkpoint_every_, check_every_}) {
    if (every > 0) next = std::min(next, round_up(step + 1, every));
  }
  for (const double interval : {diagnostics_steps_, snapshot_steps_}) {
    if (interval > 0) next = std::min(next, next_timed(step, interval));
  }
  return next;
}

Index Timetable::next_timed(Index step, double interval) {
  // 0.3 / 0.1 is not quite 3.
  constexpr double slack = 1 + 1e-14;
  if (interval <= 1) return step + 1;
  const double passed = std::floor(static_cast<double>(step) * slack / interval);
  const double next = std::ceil((passed + 1) * interval / slack);
  return std::max(step + 1, static_cast<Index>(std::min(next, 2.0 * limits::steps)));
}

Index Timetable::next_sample(Index step, Index limit) const {
  for (const auto& [every, closes] : samples_every_) limit = std::min(limit, round_up(step + 1, every));
  return limit;
}

Index Timetable::last_break(Index step, Index limit, Index end) const {
  Index sampled = step;
  for (const auto& [every, closes] : samples_every_) sampled = std::max(sampled, round_down(limit, every));
  return limit < end && sampled > step ? sampled : limit;
}

std::vector<Index> Timetable::steps_to_samples(Index step, Index limit) const {
  std::vector<Index> all;
  for (const auto& [every, closes] : samples_every_) {
    const Index next = round_up(step + 1, every);
    all.push_back(next <= limit ? next - step : 0);
  }
  return all;
}

bool Timetable::sample_needs_closing(Index step) const {
  return std::ranges::any_of(samples_every_,
                             [&](const auto& item) { return item.second && is_due(step, item.first); });
}

}  // namespace halocline
