#include "solver/run.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/results.hpp"
#include "solver/timetable.hpp"

namespace halocline {
namespace {

Results open_results(const Case& problem, const Communicator& communicator, const fs::path& directory) {
  const Program& program = problem.program;
  SnapshotFormat format{
      .dims = program.grid.dims,
      .size = program.grid.domain.size,
      .precision = program.precision,
      .coordinate = [&program](int axis, Index index,
                               bool staggered) { return program.grid.coordinate(axis, index, staggered); },
      .case_text = problem.text};
  for (const Quantity& quantity : program.quantities)
    format.arrays.push_back({quantity.name, quantity.stagger});
  Names diagnostics;
  for (const Diagnostic& diagnostic : program.diagnostics) diagnostics.push_back(diagnostic.name);
  std::vector<ProbeFormat> probes;
  probes.reserve(program.probes.size());
  for (const Probe& probe : program.probes) probes.push_back({probe.name, probe.every, probe.positions});
  return {communicator, directory, std::move(format), diagnostics, probes};
}

RunReport first_report(const Case& problem, const Machine& machine, const Simulation& simulation) {
  const Plan& plan = simulation.plan();
  return {.name = problem.name,
          .grid = problem.program.grid,
          .precision = problem.program.precision,
          .planned_steps = problem.steps,
          .dt = problem.dt,
          .split = plan.partition.parts,
          .threads = machine.target.threads,
          .backend = std::string(simulation.backend_name()),
          .transport = std::string(machine.transport->name()),
          .depth = plan.depth,
          .bytes_per_rank = plan.bytes_per_rank,
          .devices = machine.communicator.gather(machine.device->name()),
          .compiler = machine.target.compiler ? machine.target.compiler->name : ""};
}

class TimeLoop {
 public:
  TimeLoop(const Case& problem, const Communicator& communicator, Simulation& simulation, Results& results,
           RunReport& report)
      : problem_(problem),
        timetable_(problem),
        communicator_(communicator),
        simulation_(simulation),
        results_(results),
        report_(report),
        stride_(simulation.plan().depth) {
    simulation.on_samples = [this](const std::vector<ProbeRows>& rows) {
      const Stopwatch writing;
      results_.add_samples(rows);
      seconds_writing_samples_ += writing.seconds();
      samples_written_at_ = report_.seconds.stepping;
    };
  }
  TimeLoop(const TimeLoop&) = delete;
  TimeLoop& operator=(const TimeLoop&) = delete;
  ~TimeLoop() { simulation_.on_samples = nullptr; }

  void run(const std::function<void(const RunReport&)>& progressed) {
    observe();
    while (report_.stopped_by.empty()) {
      advance();
      observe();
      progressed(report_);
    }
  }

 private:
  /// To the next output, or to a pause before it. Pauses fall between whole passes, a fraction of a second
  /// apart, and let the ranks report progress.
  void advance() {
    constexpr double seconds_between_pauses = 0.1;
    const Index from = simulation_.step();
    const Index to = std::min(timetable_.next_stop(from), from + stride_);
    watch_.lap();
    seconds_writing_samples_ = 0;
    simulation_.advance(to - from, timetable_.stops_at(to));
    const double seconds = communicator_.maximum(watch_.lap() - seconds_writing_samples_);
    report_.seconds.output += seconds_writing_samples_;
    report_.seconds.stepping += seconds;
    report_.steps = to;
    if (to - from == stride_ && seconds < seconds_between_pauses && stride_ < steps_between_guards) {
      stride_ *= 2;
    }
  }

  void observe() {
    const Index step = simulation_.step();
    const Moment moment{step, problem_.time(step)};
    const Measurement measured = timetable_.takes_diagnostics(step) ? simulation_.measure() : Measurement{};
    if (step == problem_.steps) report_.stopped_by = "steps";
    if (step > 0 && measured.stop_holds) report_.stopped_by = "stop";
    const bool ends = !report_.stopped_by.empty();
    const bool snapshot = (ends || timetable_.takes_snapshot(step)) && !problem_.program.quantities.empty();
    const bool suspect =
        !std::ranges::all_of(measured.diagnostics, [](double value) { return std::isfinite(value); });
    const bool overdue = step - last_finite_ >= steps_between_guards &&
                         (!problem_.program.closing_step || timetable_.stops_at(step));
    if (step == 0 || ends || snapshot || suspect || overdue) guard();
    report_.seconds.diagnostics += watch_.lap();

    if (timetable_.takes_diagnostics(step)) results_.add_diagnostics(moment, measured.diagnostics);
    // The seconds spent stepping are the same on all ranks.
    if (ends || snapshot || report_.seconds.stepping - samples_written_at_ > 1) simulation_.deliver_samples();
    if (snapshot) {
      results_.add_snapshot(moment, simulation_.block(), [&](std::size_t quantity) -> FetchCells {
        simulation_.show(quantity);
        return [this, quantity](const Box& box) { return simulation_.read(quantity, box); };
      });
    }
    report_.seconds.output += watch_.lap();
  }

  void guard() {
    const Index step = simulation_.step();
    const Names fields = simulation_.non_finite_fields();
    if (fields.empty()) {
      last_finite_ = step;
      return;
    }
    report_.stopped_by = "non-finite";
    simulation_.deliver_samples();
    results_.close(to_json(report_), false);
    const std::string subject =
        fmt::format("the field{} '{}'", fields.size() > 1 ? "s" : "", joined(fields, "', '"));
    throw SharedError(Error(
        ExitStatus::NonFinite,
        step == 0
            ? fmt::format("the initial values of {} are non-finite (NaN or infinite) at step 0", subject)
            : fmt::format(
                  "{} became non-finite (NaN or infinite) between steps {} and {}; the usual causes are "
                  "too large a time step, a division by 0, and a root or logarithm of a negative value",
                  subject, last_finite_, step)));
  }

  const Case& problem_;
  Timetable timetable_;
  const Communicator& communicator_;
  Simulation& simulation_;
  Results& results_;
  RunReport& report_;
  Index stride_;
  Index last_finite_ = 0;
  double samples_written_at_ = 0;
  double seconds_writing_samples_ = 0;
  Stopwatch watch_;
};

}  // namespace

RunReport run_case(const Case& problem, const Communicator& communicator, const RunRequest& request,
                   const RunObserver& observer) {
  const Stopwatch whole;
  const auto check_directory = [&] {
    check_output_directory(request.directory, request.overwrite, problem.files);
  };
  communicator.on_root(check_directory);
  Machine machine = open_machine(communicator, request.solver);
  for (const std::string& warning : machine.warnings) observer.warning(warning);
  Simulation simulation(problem, machine, request.solver);
  if (const int idle = simulation.plan().partition.idle_ranks(); idle > 0) {
    observer.warning(
        fmt::format("the grid is too small for {} ranks, and leaves {} idle", communicator.size(), idle));
  }

  // Only now, when no bad input can turn up any more, do earlier results go. Another run may have begun
  // writing here while this one was compiling, so look again.
  communicator.on_root(check_directory);
  Results results = open_results(problem, communicator, request.directory);
  RunReport report = first_report(problem, machine, simulation);
  report.seconds.compiling = simulation.seconds_compiling();
  report.seconds.startup = whole.seconds() - report.seconds.compiling;
  observer.started(report);
  TimeLoop(problem, communicator, simulation, results, report).run(observer.progressed);
  results.close(to_json(report), true);
  if (problem.program.stop != no_node && report.stopped_by != "stop") {
    observer.warning(
        fmt::format("the 'stop' condition never held, and the run ended at its last step, {}", report.steps));
  }
  return report;
}

}  // namespace halocline
