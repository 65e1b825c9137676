// How a simulation steps, and samples and measures on the way.
#include <fmt/format.h>

#include <cmath>

#include "ir/reference.hpp"
#include "solver/simulation.hpp"

namespace halocline {
namespace {

/// For fields that were finite at the step `since`, and are not at `step`.
SharedError non_finite_error(const Names& fields, Index since, Index step) {
  const std::string subject =
      fmt::format("the field{} '{}'", fields.size() > 1 ? "s" : "", joined(fields, "', '"));
  return SharedError(Error(
      ExitStatus::NonFinite,
      step == 0 ? fmt::format("the initial values of {} are non-finite (NaN or infinite) at step 0", subject)
                : fmt::format(
                      "{} became non-finite (NaN or infinite) between steps {} and {}; the usual causes are "
                      "too large a time step, a division by 0, and a root or logarithm of a negative value",
                      subject, since, step)));
}

}  // namespace

void Simulation::advance(Index steps, bool will_look) {
  for (const Index end = step_ + steps; step_ < end;) advance_to_landing(end - step_, will_look);
}

void Simulation::advance_to_landing(Index steps, bool will_look) {
  need_fields();
  arrays_.runner().clock().start();
  try {
    for (const Index end = step_ + steps; step_ < end;) {
      const Index until = problem_.program.adaptive ? std::min(end, sizer_.prepare(step_)) : end;
      run_spell(until, clock().lands() || (will_look && until == end));
      if (!clock().lands()) continue;
      sizer_.land();
      break;
    }
    // Taking rows takes milliseconds. The device is busy now, but would be idle early in the next call.
    const SampleBuffers& samples = arrays_.samples();
    if (std::ranges::any_of(problem_.program.probes, [&](const Probe& probe) {
          return !samples.has_room(probe.list, step_ + samples.half_room(probe.list) / 2);
        }))
      deliver_sent_samples();
  } catch (const StepFailure& failure) {
    failure_ = failure;
  }
  arrays_.runner().clock().stop();
  machine_.device->finish(Stream::Compute);
  need_fields();
}

void Simulation::run_spell(Index end, bool will_look) {
  while (lap_steps_ > 0 && step_ < end) {
    const Index until = timetable_.last_break(step_, std::min(end, step_ + lap_steps_), end);
    run_lap(until, will_look && until == end);
  }
  step_to(end, will_look, false);
}

bool Simulation::closes_at(Index step, bool will_look) const {
  return plan_.closing_step && (will_look || timetable_.sample_needs_closing(step));
}

void Simulation::step_to(Index end, bool will_look, bool is_lap) {
  while (step_ < end) {
    const Index next = timetable_.next_sample(step_, end);
    const bool closes = closes_at(next, next == end && will_look);
    // What is left over at the very end comes only once, and is not worth a kernel for each value of dt.
    const bool only_compiled =
        problem_.program.adaptive || (problem_.has_parametric_steps && next == problem_.steps);
    for (const Index until = next - (closes ? 1 : 0); step_ < until;) {
      if (!is_lap) send_samples_ahead();
      run_steps(plan_.next_round_steps(until - step_, only_compiled));
    }
    if (closes && plan_.closing_step) {
      arrays_.run(*plan_.closing_step, step_);
      ++step_;
    }
    can_look_ = closes || !plan_.closing_step;
    sample();
  }
}

void Simulation::run_lap(Index end, bool will_look) {
  constexpr Index fewest_rounds = 4;
  if (end - step_ < fewest_rounds * plan_.depth || (step_ < problem_.steps && problem_.steps <= end)) {
    step_to(end, will_look, false);
    return;
  }
  std::vector<const Probe*> probes;
  probes.reserve(problem_.program.probes.size());
  for (const Probe& probe : problem_.program.probes) probes.push_back(&probe);
  send_samples_ahead();
  make_room_for_samples(probes, end);
  std::vector<Index> alike = timetable_.steps_to_samples(step_, end);
  alike.insert(alike.end(), {end - step_, closes_at(end, will_look) ? 1 : 0});
  // After a closing step they are sampled like any other.
  for (const Probe* probe : plan_.probes_in_kernels)
    alike.push_back(plan_.closing_step ? step_ % probe->every : 0);
  arrays_.run_lap(alike, step_, end - step_, [&] { step_to(end, will_look, true); });
  step_ = end;
  can_look_ = closes_at(end, will_look) || !plan_.closing_step;
  for (const Probe* probe : probes) arrays_.samples().keep_rows(probe->list, step_);
}

void Simulation::run_steps(int steps) {
  SampleBuffers& samples = arrays_.samples();
  make_room_for_samples(plan_.probes_in_kernels, step_ + steps);
  arrays_.run(plan_.stepping[steps - 1], step_);
  step_ += steps;
  for (const Probe* probe : plan_.probes_in_kernels) samples.keep_rows(probe->list, step_);
  deepest_round_ = std::max(deepest_round_, steps);
}

void Simulation::sample() {
  const std::vector<Probe>& probes = problem_.program.probes;
  SampleBuffers& samples = arrays_.samples();
  for (std::size_t k = 0; k < probes.size(); ++k) {
    if (!samples.lacks_rows(probes[k].list, step_)) continue;
    make_room_for_samples(std::array{&probes[k]}, step_);
    arrays_.observe(plan_.probes[k], step_);
    samples.keep_rows(probes[k].list, step_);
  }
}

void Simulation::send_samples_ahead() {
  for (const Probe& probe : problem_.program.probes) arrays_.samples().send_ahead(probe.list);
}

void Simulation::make_room_for_samples(std::span<const Probe* const> probes, Index step) {
  const auto has_room = [&](const Probe* probe) { return arrays_.samples().has_room(probe->list, step); };
  if (!std::ranges::all_of(probes, has_room)) deliver_sent_samples();
  if (!std::ranges::all_of(probes, has_room)) deliver_samples();
}

void Simulation::deliver_samples() {
  arrays_.runner().clock().enter(Stream::Compute, Phase::Output);
  for (const Probe& probe : problem_.program.probes) arrays_.samples().send_rows(probe.list);
  deliver_sent_samples();
}

void Simulation::deliver_sent_samples() {
  std::vector<ProbeRows> all;
  Index first_waiting = step_;
  for (const Probe& probe : problem_.program.probes) {
    Index& next_row = next_rows_[probe.list];
    ProbeRows& rows = all.emplace_back();
    const std::size_t points = probe.positions.size();
    if (machine_.communicator.is_root())
      rows.values.reserve(points * arrays_.samples().sent_rows(probe.list));
    const auto interpolate = [&](std::span<const double> at_cells) {
      rows.values.resize(rows.values.size() + points);
      probe.interpolation.apply(at_cells, std::span(rows.values).last(points));
    };
    for (const Index step : arrays_.samples().take_rows(probe.list, interpolate)) {
      rows.times.push_back(clock().time_at(step));
      next_row = step + probe.every;
    }
    first_waiting = std::min(first_waiting, next_row);
  }
  sizer_.forget_times_before(first_waiting);
  if (on_samples && !all.empty()) on_samples(std::move(all));
}

const std::vector<double>& Simulation::reduce(const Round& round) {
  need_fields();
  arrays_.observe(round, step_);
  return arrays_.runner().fetch_scalars();
}

Measurement Simulation::measure() {
  const Program& program = problem_.program;
  const std::vector<double>& scalars = reduce(plan_.measure);
  const auto value_of = [&](NodeId node) {
    return evaluate_scalar(program.graph, node, static_cast<double>(step_), scalars);
  };
  Measurement result{.stop_holds = program.stop != no_node && std::abs(value_of(program.stop)) > 0};
  for (const Diagnostic& diagnostic : program.diagnostics) {
    result.diagnostics.push_back(value_of(diagnostic.node));
  }
  return result;
}

std::optional<std::string> Simulation::check_finite() {
  const FieldSizes sizes = field_sizes(problem_.program, reduce(plan_.finite_check));
  if (const Names fields = non_finite_fields(sizes); !fields.empty())
    throw non_finite_error(fields, last_finite_, step_);
  last_finite_ = step_;
  return growth_.see(sizes, step_);
}

}  // namespace halocline
