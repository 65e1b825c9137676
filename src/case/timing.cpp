#include "case/timing.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ir/limits.hpp"

namespace halocline {
namespace {

double read_end(const Entry& end, Constants& constants) {
  const double time = constants.number(end);
  if (time < 0) end.fail("the run starts at 0, so its end cannot be negative");
  return time;
}

Index steps_up_to(const Entry& end, Constants& constants) {
  const double quotient = read_end(end, constants) / constants.values().at("dt");
  if (quotient > static_cast<double>(limits::steps)) {
    end.fail(fmt::format("{:.3g} steps pass the limit of {}", quotient, limits::steps));
  }
  const double nearest = std::round(quotient);
  return static_cast<Index>(std::abs(quotient - nearest) <= 1e-14 * nearest ? nearest : std::ceil(quotient));
}

void read_step_size(const Entry& dt, ProgramBuilder& builder, Constants& constants) {
  dt.allow_keys({"adapt", "every", "max"});
  const Entry wanted = dt["adapt"];
  if (!wanted) dt.fail(R"text(give the step's formula, such as adapt = "0.4 * dx / maximum(abs(u))")text");
  const Index every = dt["every"] ? constants.whole_number(dt["every"], 1, limits::steps) : 1;
  const double longest = dt["max"] ? constants.positive_number(dt["max"]) : infinity();
  wanted.locating([&] { builder.set_step_size(wanted.expression(), every, longest); });
}

}  // namespace

void read_time(const Entry& time, ProgramBuilder& builder, Constants& constants, Case& problem) {
  const Entry end = time["end"];
  const bool adapts = time["dt"].is_table();
  if (time && static_cast<bool>(end) == static_cast<bool>(time["steps"]))
    time.fail(end ? "give 'steps' or 'end', not both" : "give 'steps' or 'end'");
  if (end && !time["dt"]) end.fail("'end' needs 'dt'");
  problem.has_parametric_steps = adapts || end || constants.is_parametric(time["steps"]);
  if (!end) {
    problem.steps = time ? constants.whole_number(time["steps"], 0, limits::steps) : 1;
  } else if (adapts) {
    problem.steps = limits::steps;
    problem.end = read_end(end, constants);
    if (std::isinf(*problem.end)) end.fail("expected a finite time");
  } else {
    problem.steps = steps_up_to(end, constants);
  }
  if (adapts) read_step_size(time["dt"], builder, constants);
  if (!adapts || end)
    builder.check_boundary_tables(problem.end ? *problem.end / problem.dt
                                              : static_cast<double>(problem.steps));
}

}  // namespace halocline
