#include "runtime/loop_runner.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "ir/reference.hpp"

namespace halocline {

LoopRunner::Part& LoopRunner::part_for(const Round& round, std::size_t first, std::size_t end,
                                       const SlotHoldings& slots, const Owner& owner) {
  // With many fields, the slots may seldom be back in the same buffers.
  constexpr std::size_t most_lists = 64;
  const Pass* pass = &round.passes[first];
  if (const auto known = parts_[pass].find(slots); known != parts_[pass].end()) return known->second;
  Part part{.left = slots};
  const std::vector<PassBinding> bound = bind_passes(round, first, end, part.left, owner.pool);
  if (make_room_for(round, bound, first, owner.place, machine_)) owner.forget();
  if (parts_[pass].size() == most_lists) {
    machine_.device->finish(Stream::Compute);
    parts_[pass].clear();
  }
  part.commands = runner_.write_commands(round, bound, owner.place, first);
  return parts_[pass][slots] = std::move(part);
}

void LoopRunner::queue(Part& part, Index step) {
  constexpr Index timed_every = 32;
  // Recording takes about as long as launching a few times.
  constexpr Index runs_before_recording = 3;
  has_fresh_scalars_ = false;
  PhaseClock& clock = runner_.clock();
  const Index earlier_runs = part.runs++;
  if (!machine_.can_record() || earlier_runs < runs_before_recording || earlier_runs % timed_every == 0) {
    runner_.run(part.commands, step);
  } else {
    clock.enter_untimed();
    if (!part.replay)
      clock.ignore(
          [&] { part.replay = backend_.record(step, 0, [&] { runner_.run(part.commands, step); }); });
    part.replay(step);
  }
  clock.breathe();
}

ReadyLaunch LoopRunner::record_loop(const Round& round, std::size_t until, const SlotHoldings& slots,
                                    Index most_rounds, Index step, const Owner& owner) {
  const Flow& flow = flows_.at(&round);
  const std::optional<std::size_t> again = flow.end_of_plain_loop(until);
  if (!again) return nullptr;
  SlotHoldings later = slots;
  const std::vector<PassBinding> tail = bind_passes(round, until + 1, *again, later, owner.pool);
  const std::size_t first = flow.jump(*again, later);
  const std::vector<PassBinding> head = bind_passes(round, first, until, later, owner.pool);
  // Each round must find the arrays where the one before did.
  if (later != slots) return nullptr;

  const auto lists = std::make_shared<std::array<CommandList, 2>>();
  *lists = {runner_.write_commands(round, tail, owner.place, until + 1),
            runner_.write_commands(round, head, owner.place, first)};
  const auto node = [&](std::size_t number) {
    return program_.graph[round.passes[until].first_stage().results[number].node];
  };
  const DeviceLoop loop{runner_.device_scalars() + node(0).id, runner_.device_scalars() + node(2).id,
                        static_cast<double>(most_rounds)};
  ReadyLaunch replay;
  runner_.clock().ignore([&] {
    replay = backend_.record_loop(step, loop, [&] {
      for (const CommandList& commands : *lists) runner_.run(commands, step);
    });
  });
  if (!replay) return nullptr;
  return [lists, replay](Index later_step) { replay(later_step); };
}

bool LoopRunner::ends_loop(const Round& round, std::size_t until, const SlotHoldings& slots, Index& repeats,
                           Index most, Index step, const Owner& owner) {
  // The first round may exchange halos that later ones do not.
  constexpr Index rounds_to_settle = 2;
  constexpr std::size_t most_loops = 256;
  const Stage& mark = round.passes[until].first_stage();
  const bool is_tested = program_.graph[mark.results[0].node].op == Op::Scalar;
  if (is_tested && repeats <= rounds_to_settle && machine_.device->traits().can_record &&
      !machine_.sends_messages()) {
    if (loops_.size() == most_loops) owner.forget();
    const auto [known, is_new] = loops_.try_emplace({&round.passes[until], repeats, slots});
    if (is_new) known->second = record_loop(round, until, slots, most - repeats, step, owner);
    if (known->second) {
      runner_.clock().enter_untimed();
      known->second(step);
      has_fresh_scalars_ = false;
      repeats += static_cast<Index>(operand(mark, 2, step));
      return true;
    }
  }
  return operand(mark, 0, step) != 0 || repeats >= most;
}

bool LoopRunner::ends_solve(const Round& round, std::size_t until, const SlotHoldings& slots, Index& repeats,
                            Index step, const Owner& owner) {
  // Aggregates take long to make. So grids have until the first of these to gain a quarter of the digits, and
  // until the second for all of them.
  constexpr Index first_look = 40;
  constexpr Index last_look = 120;
  const Stage& mark = round.passes[until].first_stage();
  const Solve& solve = program_.solves[mark.control()->solve];
  const SolverSettings settings = program_.fields[solve.field].solver_settings();
  Hierarchy& hierarchy = owner.place.hierarchies[mark.control()->solve.number];
  const bool is_constant = !solve.varies && !solve.follows_dt;
  // Only what a checkpoint holds may decide this, so that a restart keeps the bits.
  const bool begins_with_aggregates =
      is_constant && hierarchy.can_aggregate() && runner_.scalars()[settings.needs_aggregates.number] != 0;
  if (repeats == 0 && hierarchy.has_aggregates() != begins_with_aggregates) {
    begins_with_aggregates ? hierarchy.make_aggregates() : hierarchy.drop_aggregates();
    owner.forget();
  }

  const Index look = repeats <= first_look ? first_look : last_look;
  const bool may_change =
      hierarchy.can_aggregate() && !hierarchy.has_aggregates() && look < settings.most_iterations;
  if (!ends_loop(round, until, slots, repeats, may_change ? look : settings.most_iterations, step, owner))
    return false;
  if (!may_change || operand(mark, 0, step) != 0) return true;
  const double tolerance = settings.tolerance;
  if (look == first_look && operand(mark, 4, step) * tolerance * std::sqrt(tolerance) < 1) return false;
  hierarchy.make_aggregates();
  owner.forget();
  runner_.set_scalars(program_.graph[mark.results[3].node].scalar(), std::array{0.0});
  if (is_constant) runner_.set_scalars(settings.needs_aggregates, std::array{1.0});
  return false;
}

double LoopRunner::operand(const Stage& mark, std::size_t number, Index step) {
  const NodeId node = mark.results[number].node;
  if (is_number(program_.graph[node].op)) return program_.graph[node].value;
  if (!std::exchange(has_fresh_scalars_, true)) runner_.fetch_scalars();
  return evaluate_scalar(program_.graph, node, static_cast<double>(step), runner_.scalars());
}

void LoopRunner::judge(const Stage& verdict, Index iterations, Index step) {
  const Solve& solve = program_.solves[verdict.control()->solve];
  const Field& field = program_.fields[solve.field];
  const SolverSettings settings = field.solver_settings();
  const double residual = operand(verdict, 1, step);
  if (operand(verdict, 2, step) == 0) {
    throw StepFailure(Error(
        ExitStatus::NonFinite,
        fmt::format(
            "the equation for '{}' has non-finite values (NaN or infinite) in step {}; the usual causes are "
            "too large a time step, a division by 0, and a root or logarithm of a negative value",
            field.name, step + 1)));
  }
  if (operand(verdict, 0, step) == 0) {
    throw StepFailure(RunError(fmt::format(
        "the solve for '{0}' did not converge in step {1}: after {2} its residual is {3:.3g}, and the "
        "tolerance is {4:g}. If the equation has a solution, raise max_iterations or tolerance in "
        "fields.{0}.solver{5}{6}",
        field.name, step + 1, counted(iterations, "iteration"), residual, settings.tolerance,
        solve.has_holes
            ? ". It has none if a pore is cut off from the rest and its right side does not sum to 0"
            : "",
        solve.has_lopsided_wall ? ". At a face where the field is mirrored about its outermost cell, give "
                                  "the coefficients the rule 'mirror'"
                                : "")));
  }
  runner_.set_scalars(settings.outcome, std::array{static_cast<double>(iterations), residual});
}

Holdings LoopRunner::run(const Round& round, const Holdings& held, Index step, const Owner& owner) {
  runner_.load(round);
  const Flow& flow = flows_.try_emplace(&round, round).first->second;
  has_fresh_scalars_ = false;
  SlotHoldings slots = slots_at_entry(round, held);
  // How often each open loop has gone back to its head, and the same for the last that has ended.
  std::vector<Index> repeats;
  Index last_repeats = 0;
  for (std::size_t next = 0; next < round.passes.size();) {
    if (const std::size_t mark = flow.next_mark(next); mark > next) {
      Part& part = part_for(round, next, mark, slots, owner);
      next = mark;
      queue(part, step);
      slots = part.left;
      continue;
    }
    const Stage& stage = round.passes[next].first_stage();
    const auto [mark, solve, part] = *stage.control();
    bool jumps = mark == Mark::Again;
    if (mark == Mark::Loop) repeats.push_back(0);
    if (mark == Mark::Again) ++repeats.back();
    if (mark == Mark::Until &&
        (solve != SolveId{} ? ends_solve(round, next, slots, repeats.back(), step, owner)
                            : ends_loop(round, next, slots, repeats.back(),
                                        static_cast<Index>(operand(stage, 1, step)), step, owner))) {
      jumps = true;
      last_repeats = repeats.back();
      repeats.pop_back();
    }
    if (mark == Mark::Build)
      jumps = part != Control::varying && owner.place.hierarchies[solve.number].built_for == part;
    if (mark == Mark::Strengths) {
      std::array<double, max_axes> strengths{};
      for (std::size_t axis = 0; axis < stage.results.size(); ++axis)
        strengths[axis] = operand(stage, axis, step);
      if (owner.place.hierarchies[solve.number].shape(strengths)) owner.forget();
      owner.place.hierarchies[solve.number].built_for = part;
    }
    if (mark == Mark::Verdict) judge(stage, last_repeats, step);
    next = jumps ? flow.jump(next, slots) : next + 1;
  }
  return left_by(round, slots);
}

}  // namespace halocline
