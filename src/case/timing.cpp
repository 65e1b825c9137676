#include "case/timing.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/error.hpp"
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

/// The level of gzip, or 0.
int read_compression(const Entry& entry, Constants& constants) {
  // Higher levels take several times as long, and gain little on floating-point numbers.
  constexpr int usual = 1;
  if (!entry) return 0;
  if (const auto* wanted = std::get_if<bool>(&entry.value())) return *wanted ? usual : 0;
  if (entry.is_string()) return entry.choice({"none", "gzip"}) == 0 ? 0 : usual;
  return static_cast<int>(constants.whole_number(entry, 0, 9));
}

void read_checkpoint_interval(const Entry& every, Constants& constants, OutputOptions& options) {
  if (const auto seconds = every.is_string() ? parse_duration(every.string()) : std::nullopt) {
    if (*seconds <= 0) every.fail("the time between checkpoints must be more than 0");
    options.checkpoint_seconds = *seconds;
    return;
  }
  try {
    options.checkpoint_every = constants.whole_number(every, 1, limits::steps);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}\ncheckpoint_every is a number of steps, or {}", error.what(), duration_forms));
  }
}

}  // namespace

Precision read_precision(const Entry& entry, Precision unless_given) {
  if (!entry) return unless_given;
  const std::string& name = entry.string();
  if (name != "f32" && name != "f64")
    entry.fail(fmt::format(R"(expected "f32" or "f64", but found "{}")", name));
  return name == "f32" ? Precision::F32 : Precision::F64;
}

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

void read_interval(const Entry& every, Constants& constants, Index& steps, double& time) {
  if (!every.is_table()) {
    if (every) steps = constants.whole_number(every, 1, limits::steps);
    return;
  }
  every.allow_keys({"time"});
  if (!every["time"]) every.fail("expected a number of steps, or a time such as { time = 0.05 }");
  steps = 0;
  time = constants.positive_number(every["time"]);
}

OutputOptions read_output(const Entry& output, const std::string& name, Constants& constants) {
  OutputOptions options{.directory = output["directory"] ? output["directory"].string() : name + ".out",
                        .compression = read_compression(output["compression"], constants)};
  if (options.directory.empty()) output["directory"].fail("the directory needs a name");
  read_interval(output["snapshot_every"], constants, options.snapshot_every, options.snapshot_time);
  read_interval(output["diagnostics_every"], constants, options.diagnostics_every, options.diagnostics_time);
  if (const Entry every = output["checkpoint_every"]) read_checkpoint_interval(every, constants, options);
  return options;
}

}  // namespace halocline
