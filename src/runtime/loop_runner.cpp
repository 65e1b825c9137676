#include "runtime/loop_runner.hpp"

#include <fmt/format.h>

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
  const bool can_record = machine_.device->traits().can_record &&
                          (!machine_.sends_messages() || machine_.transport->can_be_recorded());
  const Index earlier_runs = part.runs++;
  if (!can_record || earlier_runs < runs_before_recording || earlier_runs % timed_every == 0) {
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

double LoopRunner::operand(const Stage& mark, std::size_t number, Index step) {
  const NodeId node = mark.results[number].node;
  if (is_number(program_.graph[node].op)) return program_.graph[node].value;
  if (!std::exchange(has_fresh_scalars_, true)) runner_.fetch_scalars();
  return evaluate_scalar(program_.graph, node, static_cast<double>(step), runner_.scalars());
}

void LoopRunner::judge(const Stage& verdict, Index iterations, Index step) {
  const Field& field = program_.fields[program_.solves[verdict.control()->solve].field];
  const SolverSettings settings = field.solver.value_or(SolverSettings{});
  const double residual = operand(verdict, 1, step);
  if (operand(verdict, 2, step) == 0) {
    throw StepFailure(
        Error(ExitStatus::NonFinite,
              fmt::format("the equation for '{}' has non-finite values (NaN or infinite) in step {}; the "
                          "usual causes are too large a "
                          "time step, a division by 0, and a root or logarithm of a negative value",
                          field.name, step + 1)));
  }
  if (operand(verdict, 0, step) == 0) {
    throw StepFailure(RunError(
        fmt::format("the solve for '{0}' did not converge in step {1}: after {2} its residual is {3:.3g}, "
                    "and the tolerance is {4:g}. If the "
                    "equation has a solution, raise max_iterations or tolerance in fields.{0}.solver",
                    field.name, step + 1, counted(iterations, "iteration"), residual, settings.tolerance)));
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
        (operand(stage, 0, step) != 0 || static_cast<double>(repeats.back()) >= operand(stage, 1, step))) {
      jumps = true;
      last_repeats = repeats.back();
      repeats.pop_back();
    }
    if (mark == Mark::Build)
      jumps = part != Control::varying && owner.place.hierarchies[solve.number].built_for == part;
    if (mark == Mark::Shape) {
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
