#include "solver/run.hpp"

#include <fmt/format.h>

#include "api/caller.hpp"
#include "solver/open_case.hpp"
#include "support/process.hpp"

namespace halocline {
namespace {

std::string opening_line(const RunReport& report) {
  const Index ranks = std::ssize(report.devices);
  const std::string spread =
      ranks == 1 ? ""
                 : fmt::format(" ({}; {})", format_axes(report.split, report.grid.dims), report.transport);
  return fmt::format("{}: {} in {}, {}{}\n{}{}, {} back end, depth {}, on {}", report.name,
                     format_axes(report.grid.domain.size, report.grid.dims), name_of(report.precision),
                     report.end ? fmt::format("adaptive steps to t = {:g}", *report.end)
                                : counted(report.planned_steps, "step"),
                     report.first_step > 0 ? fmt::format(", resumed at step {}", report.first_step) : "",
                     counted(ranks, "rank"), spread, report.backend, report.depth, report.devices[0]);
}

std::string closing_line(const RunReport& report, const std::string& directory) {
  if (report.stopped_by.empty())
    return fmt::format("the run in {} has already finished, after {}", directory,
                       counted(report.steps, "step"));
  if (!report.is_finished()) {
    return fmt::format("stopped by {} at step {}{}, with a checkpoint in {}; --resume goes on from there",
                       report.signal != 0 ? signal_name(report.signal) : "the time limit", report.steps,
                       report.end ? fmt::format(" and t = {:g} of {:g}", report.time, *report.end)
                                  : fmt::format(" of {}", report.planned_steps),
                       directory);
  }
  return fmt::format("{} {} in {}, at {:.4g} Gcell/s; results are in {}",
                     report.stopped_by == "stop" ? "'stop' held after" : "finished",
                     counted(report.steps, "step"), format_duration(report.seconds.total()),
                     report.gcells_per_second(), directory);
}

Progress progress_of(const RunReport& report) {
  return {.first_step = report.first_step,
          .step = report.steps,
          .last_step = report.end ? 0 : report.planned_steps,
          .seconds = report.seconds.total() - report.seconds.startup - report.seconds.compiling,
          .gcells_per_second = report.gcells_per_second(),
          .first_time = report.first_time,
          .time = report.time,
          .end = report.end.value_or(0)};
}

RunOutcome run_given(Caller caller, const GivenCase& given, const RunOptions& run_options) {
  const double called_at = process_seconds();
  caller.solver.stall_timeout = run_options.stall_timeout;
  const Case problem = open_case(caller.communicator, given);
  caller.warn(problem.warnings);
  const RunRequest request{
      .solver = caller.solver,
      .directory = run_options.directory.empty() ? problem.output.directory : run_options.directory,
      .overwrite = run_options.overwrite,
      .resume = run_options.resume,
      .takes_checksum = run_options.checksum,
      .walltime = run_options.walltime,
      .walltime_from = run_options.counts_from_call ? called_at : 0};
  const auto tell = [&](const auto& listener, const auto& news) {
    if (listener && caller.communicator.is_root()) listener(news);
  };
  const RunObserver observer{
      .warning = [&](const std::string& message) { caller.warn(message); },
      .started = [&](const RunReport& report) { tell(run_options.on_message, opening_line(report)); },
      .progressed = [&](const RunReport& report) { tell(run_options.on_progress, progress_of(report)); },
      .caught_signal = run_options.caught_signal};
  const RunReport report = run_case(problem, caller.communicator, request, observer);
  tell(run_options.on_message, closing_line(report, request.directory.string()));
  const bool has_finished = report.stopped_by.empty() || report.is_finished();
  return {has_finished, has_finished ? 0 : report.signal, report.steps, request.directory};
}

}  // namespace

RunOutcome run_file(MPI_Comm communicator, const fs::path& path, const Options& options,
                    const RunOptions& run_options) {
  const Caller caller(communicator, options);
  return run_given(caller, caller.case_in(path, options), run_options);
}

RunOutcome run_text(MPI_Comm communicator, const std::string& text, const Options& options,
                    const RunOptions& run_options) {
  const Caller caller(communicator, options);
  return run_given(caller, caller.case_of(text, options), run_options);
}

bool run(MPI_Comm communicator, const fs::path& path, const Options& options, const RunOptions& run_options) {
  return run_file(communicator, path, options, run_options).has_finished;
}

}  // namespace halocline
