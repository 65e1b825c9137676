#include "solver/run.hpp"

#include <fmt/format.h>

#include "decomposition/launcher.hpp"
#include "runtime/cores.hpp"
#include "schedule/traffic.hpp"
#include "solver/resume.hpp"
#include "solver/time_loop.hpp"
#include "support/process.hpp"

namespace halocline {
namespace {

double halo_cells_per_step(const Program& program, const Plan& plan) {
  const Round& round = plan.stepping.back();
  double bytes = 0;
  for (std::size_t k = 0; k < round.passes.size(); ++k)
    bytes += traffic_of(program, plan.partition, {}, round.passes[k], round.wraps[k]).bytes();
  return bytes / static_cast<double>(bytes_of(program.precision) * plan.depth);
}

RunReport first_report(const Case& problem, const Machine& machine, const Simulation& simulation) {
  const Plan& plan = simulation.plan();
  return {.name = problem.name,
          .case_text = problem.text,
          .grid = problem.program.grid,
          .precision = problem.program.precision,
          .planned_steps = problem.steps,
          .steps = simulation.step(),
          .first_step = simulation.step(),
          .dt = simulation.clock().spell().dt,
          .time = simulation.time(),
          .first_time = simulation.time(),
          .end = problem.end,
          .split = plan.partition.parts,
          .host_split = plan.partition.host_parts,
          .network = machine.target.network,
          .threads = machine.target.threads,
          .backend = std::string(simulation.backend_name()),
          .transport = std::string(machine.transport->name()),
          .depth = plan.depth,
          .bytes_per_rank = plan.bytes_per_rank,
          .devices = machine.communicator.gather(machine.device->name()),
          .compiler = machine.target.compiler ? machine.target.compiler->name : "",
          .hosts = machine.communicator.gather(host_name()),
          .shares_hardware = shares_hardware(machine),
          .halo_cells = halo_cells_per_step(problem.program, plan),
          .inputs = simulation.input_checksums()};
}

/// A job that is requeued on status 75 would otherwise come back for ever.
void refuse_to_loop(const RunReport& report, const Communicator& communicator) {
  communicator.on_root([&] {
    if (!is_restarted_job() || !made_no_headway(report)) return;
    throw RunError(fmt::format(
        "this restart made next to no progress, so the job should not be requeued: it took {} to start and "
        "{} to write, and stepped for {}. The checkpoint at step {} is sound; give the job more time, and "
        "--resume",
        format_duration(report.seconds.startup + report.seconds.compiling),
        format_duration(report.seconds.output), format_duration(report.seconds.stepping), report.steps));
  });
}

/// The caller's functions run with the caller's GPU.
RunObserver aside_from(Machine& machine, const RunObserver& observer) {
  const auto wrapped = [&machine](const auto& listener) {
    return [&machine, &listener](const auto& news) { machine.aside([&] { listener(news); }); };
  };
  const auto caught_signal = [&] {
    int signal = 0;
    if (observer.caught_signal) machine.aside([&] { signal = observer.caught_signal(); });
    return signal != 0 ? signal : caught_stop_signal();
  };
  return {wrapped(observer.warning), wrapped(observer.started), wrapped(observer.progressed), caught_signal};
}

}  // namespace

RunReport run_case(const Case& problem, const Communicator& communicator, const RunRequest& request,
                   const RunObserver& caller) {
  const Stopwatch whole;
  auto trace = trace_range("startup");
  DirectoryClaim claim(communicator, {.directory = request.directory,
                                      .earlier = earlier_results(request.overwrite, request.resume),
                                      .inputs = problem.files,
                                      .views = problem.output.view_names(),
                                      .must_be_shared = !problem.program.quantities.empty() ||
                                                        problem.output.has_checkpoints()});
  const EarlierRun earlier =
      request.resume ? find_earlier_run(problem, communicator, request.directory) : EarlierRun{};
  if (earlier.finished_at) return {.steps = *earlier.finished_at};
  claim.check();
  Machine machine = open_machine(communicator, request.solver);
  const RunObserver observer = aside_from(machine, caller);
  for (const std::string& warning : machine.warnings) observer.warning(warning);
  Simulation simulation(problem, machine, request.solver);
  if (const int idle = simulation.plan().partition.idle_ranks(); idle > 0) {
    observer.warning(
        fmt::format("the grid is too small for {} ranks, and leaves {} idle", communicator.size(), idle));
  }
  ViewSampler views(problem, simulation, communicator);
  std::optional<CheckpointHeader> resumed;
  if (!earlier.checkpoints.empty()) {
    resumed = restore(simulation, views, problem, communicator, request.directory, earlier.checkpoints,
                      observer.warning);
  } else if (earlier.has_results) {
    observer.warning(fmt::format("the run in {} left no checkpoint, so it starts again at step 0",
                                 request.directory.string()));
  }

  claim.complete();
  for (const std::string& warning : claim.warnings()) observer.warning(warning);
  Recorder recorder(problem, machine, simulation, views, claim, resumed, !request.resume);
  for (const std::string& warning : recorder.results().warnings()) observer.warning(warning);
  RunReport report = first_report(problem, machine, simulation);
  report.seconds.compiling = simulation.seconds_compiling();
  report.seconds.startup = whole.seconds() - report.seconds.compiling;
  observer.started(report);
  trace.reset();
  TimeLoop(problem, machine, simulation, recorder, report,
           deadline_for(request.walltime, request.walltime_from), request.takes_checksum)
      .run(observer.progressed, observer.warning, observer.caught_signal);
  if (problem.program.stop != no_node && report.stopped_by == "steps") {
    observer.warning(
        fmt::format("the 'stop' condition never held, and the run ended at its last step, {}", report.steps));
  }
  refuse_to_loop(report, communicator);
  return report;
}

}  // namespace halocline
