#include "solver/recorder.hpp"

#include "device/host_resources.hpp"

namespace halocline {
namespace {

std::vector<StoredArray> stored_arrays(const Program& program, const std::vector<OutputArray>& arrays) {
  std::vector<StoredArray> stored;
  stored.reserve(arrays.size());
  for (const auto& [quantity, type] : arrays)
    stored.push_back({program.quantities[quantity].name, program.quantities[quantity].stagger, type});
  return stored;
}

ViewFormat view_format(const Case& problem, const View& view, const Partition& partition) {
  const Grid& grid = problem.program.grid;
  ViewFormat format{.name = view.name,
                    .dims = grid.dims,
                    .is_plane = view.is_plane,
                    .arrays = stored_arrays(problem.program, view.arrays),
                    .averages = view.averages,
                    .coordinate = std::bind_front(&Grid::coordinate, &grid),
                    .units = problem.output.units,
                    .case_text = problem.text};
  for (const Lattice& lattice : view.cells) format.cells.emplace_back(lattice, partition);
  return format;
}

StateFormat state_format(const Program& program, const Simulation& simulation, const ViewSampler& views) {
  StateFormat format{program.grid.dims};
  for (const StateArray& array : simulation.state())
    format.datasets.push_back({array.dataset, program.grid.domain.size, program.precision});
  std::ranges::copy(views.sum_datasets(), std::back_inserter(format.datasets));
  return format;
}

ResultsFormat results_format(const Case& problem, const Simulation& simulation, const ViewSampler& views) {
  const Program& program = problem.program;
  ResultsFormat format{.stretches = simulation.stretches(),
                       .snapshots = snapshot_format(problem),
                       .state = state_format(program, simulation, views),
                       .dt = program.adaptive ? std::nullopt : std::optional(problem.dt),
                       .inputs = simulation.input_checksums()};
  for (const Diagnostic& diagnostic : program.diagnostics) format.diagnostics.push_back(diagnostic.name);
  for (const Probe& probe : program.probes)
    format.probes.push_back({probe.name, probe.every, probe.positions});
  for (const View& view : problem.output.views)
    format.views.push_back(view_format(problem, view, simulation.plan().partition));
  return format;
}

/// The arrays that one step may record while the run goes on.
Index arrays_on_the_way(const Case& problem, const Simulation& simulation) {
  return (problem.output.snapshot_every > 0 || problem.output.snapshot_time > 0
              ? std::ssize(problem.output.snapshot_arrays)
              : 0) +
         (problem.output.has_checkpoints() ? std::ssize(simulation.state()) : 0);
}

/// Room for `arrays_on_the_way`, within a share of the host's memory. With less, the run waits for the rest.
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
  return {.dims = program.grid.dims,
          .size = program.grid.domain.size,
          .computed = program.precision,
          .compression = problem.output.compression,
          .arrays = stored_arrays(program, problem.output.snapshot_arrays),
          .coordinate = std::bind_front(&Grid::coordinate, &program.grid),
          .case_text = problem.text};
}

Recorder::Recorder(const Case& problem, Machine& machine, Simulation& simulation, ViewSampler& views,
                   const DirectoryClaim& claim, const std::optional<CheckpointHeader>& resumed, bool replaces)
    : problem_(problem),
      machine_(machine),
      simulation_(simulation),
      views_(views),
      stretches_(simulation.stretches()),
      staging_(staging_for(problem, machine, simulation, stretches_)),
      results_(machine.communicator, claim, results_format(problem, simulation, views), resumed, replaces) {
  machine.communicator.agree([&] {
    if (arrays_on_the_way(problem, simulation) > 0) staging_.fill();
  });
}

void Recorder::add_snapshot() {
  results_.begin_snapshot({simulation_.step(), simulation_.time()});
  for (std::size_t quantity = 0; quantity < problem_.output.snapshot_arrays.size(); ++quantity)
    add_array(quantity, simulation_.show(quantity));
  end_file();
}

void Recorder::add_checkpoint() {
  std::map<std::string, double> scalars = simulation_.state_scalars();
  scalars.merge(views_.state_scalars());
  results_.begin_checkpoint({simulation_.step(), simulation_.time()}, scalars);
  const std::vector<StateArray> state = simulation_.state();
  for (std::size_t array = 0; array < state.size(); ++array) add_array(array, state[array].version);
  views_.add_sums(results_, state.size());
  end_file();
}

Names Recorder::overflow_warnings() {
  Names warnings;
  const auto check = [&](const std::vector<StoredArray>& arrays, const std::string& holder) {
    if (const auto warning = overflow_warning(machine_.communicator, arrays, holder))
      warnings.push_back(*warning);
  };
  check(results_.format().snapshots.arrays, "a snapshot");
  for (const ViewFormat& view : results_.format().views) check(view.arrays, view_name(view.name));
  return warnings;
}

void Recorder::add_array(std::size_t array, VersionId version) {
  for (std::size_t turn = 0; turn < stretches_.turns(); ++turn) {
    const Box piece = stretches_.piece(turn);
    const auto waiting = machine_.watch(Watchdog::Wait::Files);
    std::shared_ptr<std::byte> cells = piece.empty() ? nullptr : staging_.lend();
    if (cells) simulation_.read(version, piece, cells.get());
    results_.add_cells(array, turn, std::move(cells));
  }
  ++arrays_recorded_;
}

void Recorder::end_file() {
  results_.end_file();
  // A rank that had to wait for the disk would otherwise hold up the others' stepping, and be blamed on that.
  machine_.communicator.barrier();
}

double Recorder::bytes_to_stop() const {
  const Program& program = problem_.program;
  const double array = volume(program.grid.domain.size) * static_cast<double>(bytes_of(program.precision));
  return results_.format().state.bytes() +
         array * static_cast<double>(arrays_recorded_ - results_.arrays_written()) +
         views_.bytes_taken(results_);
}

}  // namespace halocline
