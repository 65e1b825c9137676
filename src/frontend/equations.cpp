#include "frontend/equations.hpp"

#include <fmt/format.h>

#include <set>

namespace halocline {
namespace {

/// One evaluation of the rates. In Shu and Osher's form, the next value is `share` of the way from the step's
/// first value to an Euler step from this one. In the classical form, it is `share` of an Euler step from the
/// first value, and the step's result gains `weight` of one.
struct Substep {
  double time = 0;
  double share = 1;
  double weight = 0;
};

std::vector<Substep> substeps_of(Integrator integrator) {
  switch (integrator) {
    case Integrator::Euler: return {{0, 1}};
    case Integrator::Heun: return {{0, 1}, {1, 0.5}};
    case Integrator::Ssprk3: return {{0, 1}, {1, 0.25}, {0.5, 2.0 / 3}};
    default: return {{0, 0.5, 1.0 / 6}, {0.5, 0.5, 1.0 / 3}, {0.5, 1, 1.0 / 3}, {1, 1, 1.0 / 6}};
  }
}

FieldId field_under_derivative(const Draft& draft, const Token& target, std::set<FieldId>& seen) {
  const auto field = draft.program.find_field(target.text);
  if (!field) {
    throw ExpressionError(target.span,
                          fmt::format("only a field can change in time, and '{}' is not one{}", target.text,
                                      suggestion(target.text, draft.program.field_names())));
  }
  if (!seen.insert(*field).second) {
    throw ExpressionError(target.span,
                          fmt::format("'{}' has an equation already; put all its terms in one", target.text));
  }
  return *field;
}

}  // namespace

std::vector<StageWriter::Locals> Equations::run_assignments(double time, double step) {
  writer_.begin(
      {.what = "the model", .place = "model", .fuses = true, .time_ahead = time, .step_ahead = step});
  std::vector<StageWriter::Locals> found;
  for (const Statement& line : lines_) {
    if (line.derivative == 0) {
      writer_.write(line, time);
    } else {
      found.push_back(writer_.locals);
    }
  }
  return found;
}

void Equations::assign(double steps) { run_assignments(steps, steps); }

Equations::Rates Equations::evaluate(double time) {
  std::vector<StageWriter::Locals> found = run_assignments(time, 0);
  const StageWriter::Locals last = writer_.locals;
  Rates rates;
  std::set<FieldId> seen;
  auto locals = found.begin();
  for (const Statement& line : lines_) {
    if (line.derivative == 0) continue;
    writer_.locals = std::move(*locals++);
    writer_.locals.insert(last.begin(), last.end());  // those that are only assigned further down
    for (std::size_t k = 0; k < line.targets.size(); ++k) {
      const FieldId field = field_under_derivative(draft_, line.targets[k], seen);
      const NodeId value = writer_.lower_checked(line.values[k]);
      draft_.placement.check_target(value, draft_.program.fields[field]);
      const NodeId rate = placed(draft_.program.graph, value, draft_.program.fields[field].stagger);
      (line.derivative == 1 ? rates.first : rates.second).push_back({field, rate});
    }
  }
  writer_.check_locals_were_read();
  return rates;
}

NodeId Equations::advanced(NodeId value, double factor, int power, NodeId rate) {
  Graph& graph = draft_.program.graph;
  const NodeId dt = draft_.number("dt");
  const NodeId scale =
      graph.apply(Op::Mul, graph.constant(factor), power == 1 ? dt : graph.apply(Op::Mul, dt, dt));
  if (!graph.has_data(rate)) return graph.apply(Op::Add, value, graph.apply(Op::Mul, scale, rate));
  return graph.apply(Op::Fma, scale, rate, value);
}

NodeId Equations::blended(NodeId from, double share, NodeId to) {
  Graph& graph = draft_.program.graph;
  return share == 1 ? to : graph.apply(Op::Fma, graph.constant(share), graph.apply(Op::Sub, to, from), from);
}

std::vector<Assignment> Equations::start() {
  std::vector<Assignment> earlier = evaluate(0).second;
  for (auto& [field, value] : earlier) value = advanced(draft_.load(writer_.now[field]), 0.5, 2, value);
  return earlier;
}

void Equations::integrate(Integrator integrator) {
  Graph& graph = draft_.program.graph;
  const bool any_first = std::ranges::count(lines_, 1, &Statement::derivative) > 0;
  const std::vector<Substep> substeps = substeps_of(any_first ? integrator : Integrator::Euler);
  IdVector<FieldId, VersionId> first;
  // The step's result so far: the classical form's sum, or the leapfrog step.
  std::map<FieldId, NodeId> results;
  for (std::size_t index = 0; index < substeps.size(); ++index) {
    const auto [time, share, weight] = substeps[index];
    const bool is_last = index + 1 == substeps.size();
    const double next_time = is_last ? 1 : substeps[index + 1].time;
    const Rates rates = evaluate(time);
    if (index == 0) first = writer_.now;

    std::vector<Assignment> next;
    for (const auto& [field, rate] : rates.first) {
      const NodeId start = draft_.load(first[field]);
      if (weight == 0) {
        next.push_back({field, blended(start, share, advanced(draft_.load(writer_.now[field]), 1, 1, rate))});
        continue;
      }
      results[field] = advanced(index == 0 ? start : results[field], weight, 1, rate);
      next.push_back({field, is_last ? results[field] : advanced(start, share, 1, rate)});
    }
    // Beside lines of d/dt, the later stages see a leapfrog field on its straight way to the step's end.
    for (const auto& [field, rate] : rates.second) {
      const NodeId start = draft_.load(first[field]);
      if (index == 0) {
        const NodeId coasting =
            graph.apply(Op::Fma, graph.constant(2), start, graph.apply(Op::Neg, writer_.previous(field)));
        results[field] = advanced(coasting, 1, 2, rate);
      }
      next.push_back({field, blended(start, next_time, results[field])});
    }

    std::vector<Result> kept;
    for (auto& [field, result] : results) {
      if (is_last || graph[result].op == Op::Load) continue;
      kept.push_back({result, draft_.new_version(field, 1)});
      result = draft_.load(kept.back().version());
    }
    writer_.assign(next, next_time, std::move(kept));
  }
}

}  // namespace halocline
