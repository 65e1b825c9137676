#include "api/pacer.hpp"

#include "ir/limits.hpp"
#include "support/stopwatch.hpp"

namespace halocline {

bool Pacer::advance(Simulation& simulation, const Case& problem, const Communicator& communicator,
                    Index steps, const Listeners& listeners) {
  constexpr double seconds_in_a_part = 0.1;
  const Plan& plan = simulation.plan();
  const Index end = simulation.step() + steps;
  // Where only a closing step leaves all fields, the check for NaNs needs stops of its own.
  const Index look_every = plan.closing_step ? round_up(steps_between_checks, plan.depth) + 1 : limits::steps;
  Index next_look = simulation.step() + look_every;
  Progress progress{.first_step = simulation.step(), .last_step = end, .first_time = simulation.time()};
  const Stopwatch whole;
  for (Stopwatch part; simulation.step() < end;) {
    const Index from = simulation.step();
    const Index stop = std::min(end, next_look);
    const Index length = rounds_in_a_part_ * plan.depth;
    const Index to = simulation.last_break(std::min(stop, from + length), stop);
    simulation.advance(to - from, to == stop);
    if (to == next_look) next_look += look_every;
    const bool ends_case = to == end && progress.first_step < problem.steps && problem.steps <= end;
    if (simulation.can_look() && (simulation.is_check_due() || ends_case)) {
      if (const auto warning = simulation.check_finite()) listeners.warn(*warning);
    }
    if (to == end) break;
    progress.step = to;
    progress.time = simulation.time();
    progress.seconds = whole.seconds();
    progress.gcells_per_second = 1e-9 * volume(problem.program.grid.domain.size) *
                                 static_cast<double>(to - progress.first_step) / progress.seconds;
    const double seconds = part.lap();
    const std::vector<double> most =
        communicator.maximum(std::vector{seconds, listeners.go_on(progress) ? 0.0 : 1.0});
    const double slowest = most[0];
    const bool is_stopped = most[1] != 0;
    // The listener's time is not the next part's.
    part.lap();
    if (is_stopped) {
      if (!simulation.can_look()) simulation.advance(1);
      break;
    }
    if (slowest < seconds_in_a_part / 2 && 2 * (to - from) > length) rounds_in_a_part_ *= 2;
    if (slowest > 2 * seconds_in_a_part) rounds_in_a_part_ = ceil_div(rounds_in_a_part_, 2);
  }
  return simulation.step() == end;
}

}  // namespace halocline
