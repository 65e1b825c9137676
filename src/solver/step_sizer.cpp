#include "solver/step_sizer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "ir/reference.hpp"

namespace halocline {

void StepSizer::send_clock() {
  if (!program_.adaptive) return;
  const Spell& spell = clock_.spell();
  Runner& runner = arrays_.runner();
  runner.set_scalars(program_.adaptive->clock,
                     std::array{spell.dt, static_cast<double>(spell.step), spell.time});
  if (std::exchange(sent_dt_, spell.dt) == spell.dt) return;
  std::vector<double> values;
  for (const NodeId follower : program_.adaptive->followers)
    values.push_back(evaluate_scalar(program_.graph, follower, 0, runner.scalars()));
  runner.set_scalars(program_.adaptive->first_follower, values);
  arrays_.forget_operators(true);
}

double StepSizer::wanted_at(Index step) {
  if (!program_.adaptive) return clock_.spell().dt;
  const AdaptiveStep& adaptive = *program_.adaptive;
  Runner& runner = arrays_.runner();
  // A limit on growth, such as 1.1 * dt, must not count from a step that was shortened to land.
  if (const Spell& spell = clock_.spell(); spell.dt != spell.wanted)
    runner.set_scalars(adaptive.clock, std::array{spell.wanted});
  arrays_.observe(plan_.step_size, step);
  const double wanted =
      evaluate_scalar(program_.graph, adaptive.wanted, static_cast<double>(step), runner.fetch_scalars());
  return std::min(wanted, adaptive.longest);
}

void StepSizer::look_ahead() {
  if (!program_.adaptive) return;
  const double wanted = wanted_at(0);
  if (std::isfinite(wanted) && wanted > 0) restore({.dt = wanted, .wanted = clock_.spell().wanted}, 0);
}

Index StepSizer::prepare(Index step) {
  if (!program_.adaptive || clock_.end_of_spell(step) > step) return clock_.end_of_spell(step);
  const double wanted = step % program_.adaptive->every == 0 ? wanted_at(step) : clock_.spell().wanted;
  if (const double time = clock_.time_at(step); !std::isfinite(wanted) || time + wanted <= time) {
    throw StepFailure(Error(ExitStatus::NonFinite,
                            fmt::format("time.dt.adapt gives {:.3g} at step {} and time {:g}, but a step "
                                        "must be finite, and long enough to move the time on; {}",
                                        wanted, step, time,
                                        wanted == infinity() ? "'max' beside it would limit it"
                                                             : "the fields may have blown up")));
  }
  clock_.begin_spell(step, wanted);
  send_clock();
  return clock_.end_of_spell(step);
}

void StepSizer::land() {
  clock_.land();
  send_clock();
}

void StepSizer::restore(const Spell& spell, Index step) {
  clock_.restore(spell, step);
  send_clock();
}

}  // namespace halocline
