#include "solver/run.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "core/process.hpp"

namespace halocline::cli {
namespace {

void show_progress(ProgressLine& line, const RunReport& report) {
  const double done = static_cast<double>(report.steps) / static_cast<double>(report.planned_steps);
  line.update(fmt::format("step {} of {} ({:.0f}%), {:.4g} Gcell/s", report.steps, report.planned_steps,
                          100 * done, report.gcells_per_second()),
              static_cast<double>(report.steps - report.first_step) /
                  static_cast<double>(report.planned_steps - report.first_step),
              report.seconds.total() - report.seconds.startup - report.seconds.compiling);
}

std::string opening_line(const RunReport& report) {
  const Index ranks = std::ssize(report.devices);
  const std::string spread =
      ranks == 1 ? ""
                 : fmt::format(" ({}; {})", format_axes(report.split, report.grid.dims), report.transport);
  return fmt::format("{}: {} in {}, {}{}\n{}{}, {} back end, depth {}, on {}", report.name,
                     format_axes(report.grid.domain.size, report.grid.dims), name_of(report.precision),
                     counted(report.planned_steps, "step"),
                     report.first_step > 0 ? fmt::format(", resumed at step {}", report.first_step) : "",
                     counted(ranks, "rank"), spread, report.backend, report.depth, report.devices[0]);
}

std::string closing_line(const RunReport& report, const std::string& directory) {
  if (report.stopped_by.empty())
    return fmt::format("the run in {} has already finished, after {}", directory,
                       counted(report.steps, "step"));
  if (!report.is_finished()) {
    return fmt::format("stopped by {} at step {} of {}, with a checkpoint in {}; --resume goes on from there",
                       report.signal != 0 ? signal_name(report.signal) : "the time limit", report.steps,
                       report.planned_steps, directory);
  }
  return fmt::format("{} {} in {}, at {:.4g} Gcell/s; results are in {}",
                     report.stopped_by == "stop" ? "'stop' held after" : "finished",
                     counted(report.steps, "step"), format_duration(report.seconds.total()),
                     report.gcells_per_second(), directory);
}

}  // namespace

ExitStatus execute(const RunCommand& command, const Console& console) {
  const Case problem = open_case(console.communicator, command.path, command.flags.overrides);
  for (const std::string& warning : problem.warnings) console.warn(warning);
  const RunRequest request{
      .solver = command.flags.solver,
      .directory = command.directory.empty() ? problem.output.directory : fs::path(command.directory),
      .overwrite = command.overwrite,
      .resume = command.resume,
      .takes_checksum = command.takes_checksum,
      .walltime = command.walltime};
  ProgressLine progress(console);
  const RunObserver observer{.warning =
                                 [&](const std::string& message) {
                                   progress.clear();
                                   console.warn(message);
                                 },
                             .started =
                                 [&](const RunReport& report) {
                                   if (!command.quiet) console.line(opening_line(report));
                                 },
                             .progressed =
                                 [&](const RunReport& report) {
                                   if (!command.quiet) show_progress(progress, report);
                                 }};
  const RunReport report = run_case(problem, console.communicator, request, observer);
  progress.clear();
  if (!command.quiet) console.line(closing_line(report, request.directory.string()));
  return report.stopped_by.empty() || report.is_finished() ? ExitStatus::Done : ExitStatus::Interrupted;
}

}  // namespace halocline::cli
