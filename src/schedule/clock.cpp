#include "schedule/clock.hpp"

#include <cmath>

#include "ir/limits.hpp"

namespace halocline {
namespace {

/// Times that differ by less are the same, as 3 * 0.05 and 15 * 0.01 are.
constexpr double same_time = 1e-13;

}  // namespace

double Spell::time_at(Index later) const { return std::fma(static_cast<double>(later - step), dt, time); }

Clock::Clock(const Case& problem)
    : every_(problem.program.adaptive ? problem.program.adaptive->every : 0),
      end_(problem.end),
      outputs_(output_times(problem)),
      spell_{.step = problem.clock_origin.step,
             .time = problem.clock_origin.time,
             .dt = problem.dt,
             .wanted = problem.dt} {
  for (const Probe& probe : problem.program.probes) samples_every_.push_back(probe.every);
}

double Clock::time_at(Index step) const {
  const auto earlier = sampled_.upper_bound(step);
  return (earlier == sampled_.end() ? spell_ : earlier->second).time_at(step);
}

void Clock::forget_before(Index step) { sampled_.erase(sampled_.begin(), sampled_.upper_bound(step)); }

double Clock::next_landing(double time) const {
  double next = infinity();
  const auto land_on = [&](double interval) {
    if (interval > 0) next = std::min(next, (std::floor(time * (1 + same_time) / interval) + 1) * interval);
  };
  land_on(outputs_.diagnostics);
  land_on(outputs_.snapshots);
  std::ranges::for_each(outputs_.views, land_on);
  return end_ && time < *end_ && *end_ <= next * (1 + same_time) ? *end_ : next;
}

double Clock::steps_to(double time) const {
  // A step may be longer by this share, so that rounding leaves no sliver.
  constexpr double give = 1e-9;
  return std::max(1.0, std::ceil((time - spell_.time) / spell_.wanted - give));
}

Index Clock::end_of_spell(Index step) const {
  if (every_ == 0) return limits::steps;
  if (landing_) return spell_.step + 1;
  if (!has_begun_) return step;
  const double whole_steps = steps_to(next_landing(time_at(step))) - 1;
  const Index to_adapting = round_up(spell_.step + 1, every_) - spell_.step;
  return std::max(step,
                  spell_.step + static_cast<Index>(std::min(whole_steps, static_cast<double>(to_adapting))));
}

void Clock::replace(const Spell& next) {
  const auto is_sampled = [&](Index every) { return round_up(spell_.step, every) < next.step; };
  if (std::ranges::any_of(samples_every_, is_sampled)) sampled_[next.step] = spell_;
  spell_ = next;
  landing_.reset();
}

void Clock::begin_spell(Index step, double wanted) {
  replace({step, time_at(step), wanted, wanted});
  has_begun_ = true;
  if (const double target = next_landing(spell_.time); steps_to(target) == 1) {
    landing_ = target;
    spell_.dt = target - spell_.time;
  }
}

void Clock::land() {
  replace({spell_.step + 1, landing_.value_or(0), spell_.dt, spell_.wanted});
  has_begun_ = false;
}

void Clock::restore(const Spell& spell, Index step) {
  spell_ = spell;
  landing_.reset();
  sampled_.clear();
  has_begun_ = spell.step < step;
}

bool Clock::is_at(Index step, double interval) const {
  if (every_ == 0 || interval == 0 || spell_.step != step) return false;
  return std::abs(spell_.time - std::round(spell_.time / interval) * interval) <= 2 * same_time * spell_.time;
}

}  // namespace halocline
