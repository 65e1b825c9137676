#include "solver/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/directory_lock.hpp"
#include "core/process.hpp"
#include "decomposition/launcher.hpp"
#include "io/result_directory.hpp"
#include "solver/resume.hpp"
#include "solver/time_loop.hpp"
#include "solver/traffic.hpp"

namespace halocline {
namespace {

RunReport first_report(const Case& problem, const Machine& machine, const Simulation& simulation) {
  const Plan& plan = simulation.plan();
  return {
      .name = problem.name,
      .case_text = problem.text,
      .grid = problem.program.grid,
      .precision = problem.program.precision,
      .planned_steps = problem.steps,
      .steps = simulation.step(),
      .first_step = simulation.step(),
      .dt = problem.dt,
      .split = plan.partition.parts,
      .threads = machine.target.threads,
      .backend = std::string(simulation.backend_name()),
      .transport = std::string(machine.transport->name()),
      .depth = plan.depth,
      .bytes_per_rank = plan.bytes_per_rank,
      .devices = machine.communicator.gather(machine.device->name()),
      .compiler = machine.target.compiler ? machine.target.compiler->name : "",
      .hosts = machine.communicator.gather(host_name()),
      .shares_hardware = shares_hardware(machine),
      .halo_cells = static_cast<double>(traffic_of(plan.partition, plan.stepping.back()).cells) / plan.depth};
}

/// In `process_seconds`, with some time kept back for leaving.
double deadline_of(const RunRequest& request) {
  if (request.walltime) return *request.walltime - std::min(*request.walltime / 10, 10.0);
  const auto left = seconds_left_in_job();
  // A script needs time to requeue the job, too.
  return left ? process_seconds() + *left - std::min(*left / 2, 30.0) : infinity();
}

/// The root's hold on the directory. One that does not exist is made only when no bad input can turn up any
/// more.
class Claim {
 public:
  Claim(const Case& problem, const Communicator& communicator, const RunRequest& request)
      : problem_(problem), communicator_(communicator), request_(request) {
    communicator.on_root([&] {
      if (fs::is_directory(directory()) && access(directory().c_str(), W_OK | X_OK) == 0)
        lock_.emplace(directory());
    });
  }

  void check() const {
    communicator_.on_root([&] {
      check_writable(directory());
      if (!request_.resume) check_replaceable(directory(), request_.overwrite, problem_.files);
    });
  }

  void complete(const RunObserver& observer) {
    communicator_.on_root([&] {
      if (lock_) return;
      std::error_code failure;
      fs::create_directories(directory(), failure);
      if (failure)
        throw RunError(fmt::format("cannot create {}: {}", directory().string(), failure.message()));
      lock_.emplace(directory());
      // Another run may have come and gone while this one was compiling.
      check_replaceable(directory(), request_.overwrite, problem_.files);
    });
    if (communicator_.any(lock_ && !lock_->is_held()))
      observer.warning(directory().string() +
                       " is on a file system without locks, so nothing keeps a second run out of it");
  }

 private:
  [[nodiscard]] const fs::path& directory() const { return request_.directory; }

  const Case& problem_;
  const Communicator& communicator_;
  const RunRequest& request_;
  std::optional<DirectoryLock> lock_;
};

}  // namespace

RunReport run_case(const Case& problem, const Communicator& communicator, const RunRequest& request,
                   const RunObserver& observer) {
  const Stopwatch whole;
  const double deadline = deadline_of(request);
  auto trace = trace_range("startup");
  Claim claim(problem, communicator, request);
  const EarlierRun earlier =
      request.resume ? find_earlier_run(problem, communicator, request.directory) : EarlierRun{};
  if (earlier.finished_at) return {.steps = *earlier.finished_at};
  claim.check();
  Machine machine = open_machine(communicator, request.solver);
  for (const std::string& warning : machine.warnings) observer.warning(warning);
  Simulation simulation(problem, machine, request.solver);
  if (const int idle = simulation.plan().partition.idle_ranks(); idle > 0) {
    observer.warning(
        fmt::format("the grid is too small for {} ranks, and leaves {} idle", communicator.size(), idle));
  }
  std::optional<CheckpointHeader> resumed;
  if (!earlier.checkpoints.empty()) {
    resumed =
        restore(simulation, problem, communicator, request.directory, earlier.checkpoints, observer.warning);
  } else if (earlier.has_results) {
    observer.warning(fmt::format("the run in {} left no checkpoint, so it starts again at step 0",
                                 request.directory.string()));
  }

  claim.complete(observer);
  Recorder recorder(problem, machine, simulation, request.directory, resumed, !request.resume);
  for (const std::string& warning : recorder.results().warnings()) observer.warning(warning);
  RunReport report = first_report(problem, machine, simulation);
  report.seconds.compiling = simulation.seconds_compiling();
  report.seconds.startup = whole.seconds() - report.seconds.compiling;
  observer.started(report);
  trace.reset();
  TimeLoop(problem, machine, simulation, recorder, report, deadline, request.takes_checksum)
      .run(observer.progressed);
  if (problem.program.stop != no_node && report.stopped_by == "steps") {
    observer.warning(
        fmt::format("the 'stop' condition never held, and the run ended at its last step, {}", report.steps));
  }
  return report;
}

}  // namespace halocline
