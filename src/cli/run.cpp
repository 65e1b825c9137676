#include "solver/run.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "core/stopwatch.hpp"

namespace halocline::cli {
namespace {

/// One line that rewrites itself on a terminal; a plain line now and then in a log.
class ProgressLine {
 public:
  explicit ProgressLine(const Console& console)
      : console_(console), live_(console.communicator.is_root() && output_is_terminal()) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void update(const RunReport& report) {
    const double running = report.seconds.total() - report.seconds.startup - report.seconds.compiling;
    // A log gets its lines further apart as the run goes on.
    if (since_shown_.seconds() < (live_ ? 0.1 : std::clamp(running / 4, 2.0, 60.0)) && (shown_ || !live_)) {
      return;
    }
    since_shown_.lap();
    const double done = static_cast<double>(report.steps) / static_cast<double>(report.planned_steps);
    const std::string text =
        fmt::format("step {} of {} ({:.0f}%), {:.4g} Gcell/s, {} left", report.steps, report.planned_steps,
                    100 * done, report.gcells_per_second(), format_duration(running * (1 - done) / done));
    console_.print(live_ ? "\r" + text + "\x1b[K" : text + "\n");
    shown_ = live_;
  }

  void clear() {
    if (shown_) console_.print("\r\x1b[K");
    shown_ = false;
  }

 private:
  const Console& console_;
  bool live_;
  bool shown_ = false;
  Stopwatch since_shown_;
};

std::string opening_line(const RunReport& report) {
  const Index ranks = std::ssize(report.devices);
  const std::string spread =
      ranks == 1 ? ""
                 : fmt::format(" ({}; {})", format_axes(report.split, report.grid.dims), report.transport);
  return fmt::format("{}: {} in {}, {}\n{}{}, {} back end, depth {}, on {}", report.name,
                     format_axes(report.grid.domain.size, report.grid.dims), name_of(report.precision),
                     counted(report.planned_steps, "step"), counted(ranks, "rank"), spread, report.backend,
                     report.depth, report.devices[0]);
}

}  // namespace

ExitStatus execute(const RunCommand& command, const Console& console) {
  const Case problem = open_case(console.communicator, command.path, command.flags.overrides);
  for (const std::string& warning : problem.warnings) console.warn(warning);
  const RunRequest request{
      .solver = command.flags.solver,
      .directory = command.directory.empty() ? problem.output.directory : fs::path(command.directory),
      .overwrite = command.overwrite};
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
                                   if (!command.quiet) progress.update(report);
                                 }};
  const RunReport report = run_case(problem, console.communicator, request, observer);
  progress.clear();
  if (!command.quiet) {
    console.line(fmt::format("{} {} in {}, at {:.4g} Gcell/s; results are in {}",
                             report.stopped_by == "stop" ? "'stop' held after" : "finished",
                             counted(report.steps, "step"), format_duration(report.seconds.total()),
                             report.gcells_per_second(), request.directory.string()));
  }
  return ExitStatus::Done;
}

}  // namespace halocline::cli
