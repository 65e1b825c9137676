#include "solver/recorder.hpp"

#include "device/host_resources.hpp"

namespace halocline {
namespace {

ResultsFormat results_format(const Case& problem, const Simulation& simulation) {
  const Program& program = problem.program;
  ResultsFormat format{.stretches = simulation.stretches(),
                       .snapshots = snapshot_format(problem),
                       .state = state_format(program, simulation),
                       .dt = program.adaptive ? std::nullopt : std::optional(problem.dt),
                       .inputs = simulation.input_checksums()};
  for (const Diagnostic& diagnostic : program.diagnostics) format.diagnostics.push_back(diagnostic.name);
  for (const Probe& probe : program.probes)
    format.probes.push_back({probe.name, probe.every, probe.positions});
  return format;
}

/// The arrays that one step may record while the run goes on.
Index arrays_on_the_way(const Case& problem, const Simulation& simulation) {
  return (problem.output.snapshot_every > 0 || problem.output.snapshot_time > 0
              ? std::ssize(problem.program.quantities)
              : 0) +
         (problem.output.has_checkpoints() ? std::ssize(simulation.state()) : 0);
}

/// Room for those, within a share of the host's memory. With less, the run waits for the rest.
Staging staging_for(const Case& problem, Machine& machine, const Simulation& simulation,
                    const Stretches& stretches) {
  constexpr double share_of_memory = 0.25;
  const Index each = std::max<Index>(1, stretches.piece(0).cells() * bytes_of(problem.program.precision));
  // Arrays on the host count as free until they are first written.
  const double untouched = machine.device->traits().shares_host_memory ? simulation.plan().bytes_per_rank : 0;
  const double room =
      share_of_memory *
      std::min(free_host_memory() / machine.communicator.node().size() - untouched, free_address_space());
  const auto wanted = static_cast<double>(arrays_on_the_way(problem, simulation) * stretches.turns());
  return {*machine.device, each,
          static_cast<Index>(std::max(1.0, std::min(wanted, room / static_cast<double>(each))))};
}

}  // namespace

SnapshotFormat snapshot_format(const Case& problem) {
  const Program& program = problem.program;
  SnapshotFormat format{
      .dims = program.grid.dims,
      .size = program.grid.domain.size,
      .computed = program.precision,
      .precision = problem.output.precision,
      .compression = problem.output.compression,
      .coordinate = [&program](int axis, Index index,
                               bool staggered) { return program.grid.coordinate(axis, index, staggered); },
      .case_text = problem.text};
  for (const Quantity& quantity : program.quantities)
    format.arrays.push_back({quantity.name, quantity.stagger});
  return format;
}

StateFormat state_format(const Program& program, const Simulation& simulation) {
  StateFormat format{program.grid.dims, program.grid.domain.size, program.precision};
  for (const StateArray& array : simulation.state()) format.datasets.push_back(array.dataset);
  return format;
}

Recorder::Recorder(const Case& problem, Machine& machine, Simulation& simulation, const DirectoryClaim& claim,
                   const std::optional<CheckpointHeader>& resumed, bool replaces)
    : problem_(problem),
      machine_(machine),
      simulation_(simulation),
      stretches_(simulation.stretches()),
      staging_(staging_for(problem, machine, simulation, stretches_)),
      results_(machine.communicator, claim, results_format(problem, simulation), resumed, replaces) {
  machine.communicator.agree([&] {
    if (arrays_on_the_way(problem, simulation) > 0) staging_.fill();
  });
}

void Recorder::add_snapshot() {
  results_.begin_snapshot({simulation_.step(), simulation_.time()});
  for (std::size_t quantity = 0; quantity < problem_.program.quantities.size(); ++quantity)
    add_array(quantity, simulation_.show(quantity));
  end_file();
}

void Recorder::add_checkpoint() {
  results_.begin_checkpoint({simulation_.step(), simulation_.time()}, simulation_.state_scalars());
  const std::vector<StateArray> state = simulation_.state();
  for (std::size_t array = 0; array < state.size(); ++array) add_array(array, state[array].version);
  end_file();
}

void Recorder::add_array(std::size_t array, VersionId version) {
  for (std::size_t turn = 0; turn < stretches_.turns(); ++turn) {
    const Box piece = stretches_.piece(turn);
    const auto waiting = machine_.watch(Watchdog::Wait::Files);
    std::shared_ptr<std::byte> cells = piece.empty() ? nullptr : staging_.lend();
    if (cells) simulation_.read(version, piece, cells.get());
    results_.add_cells(array, turn, std::move(cells));
  }
  bytes_recorded_ +=
      volume(problem_.program.grid.domain.size) * static_cast<double>(bytes_of(problem_.program.precision));
}

void Recorder::end_file() {
  results_.end_file();
  // A rank that had to wait for the disk would otherwise hold up the others' stepping, and be blamed on that.
  machine_.communicator.barrier();
}

double Recorder::bytes_to_stop() const {
  const Program& program = problem_.program;
  const double array = volume(program.grid.domain.size) * static_cast<double>(bytes_of(program.precision));
  return array * static_cast<double>(simulation_.plan().setup.exit.size()) + bytes_recorded_ -
         results_.bytes_written();
}

}  // namespace halocline
