// How a simulation starts. Its state and its steps have files of their own.
#include "solver/simulation.hpp"

#include <fmt/format.h>

#include "io/formats/fitted_array.hpp"
#include "runtime/backends.hpp"
#include "runtime/rank_memory.hpp"
#include "runtime/stored_tuning.hpp"
#include "solver/given_arrays.hpp"
#include "support/stopwatch.hpp"

namespace halocline {
namespace {

Partition agreed_partition(const Case& problem, const Machine& machine, Offset wanted) {
  const Communicator& communicator = machine.communicator;
  Partition partition;
  communicator.agree([&] {
    partition = partition_for(problem.program, communicator.size(), wanted, machine.target.network);
  });
  return partition;
}

Plan plan_that_fits(const Case& problem, const Partition& partition, const Machine& machine, Backend& backend,
                    const SolverOptions& options, double memory) {
  Plan plan = make_plan(problem, partition, backend, options.depth, memory, machine.target.network);
  if (options.overlaps) plan.set_overlap(*options.overlaps);
  if (plan.bytes_per_rank <= memory) return plan;
  const Program& program = problem.program;
  const std::string_view kind = machine.device->traits().kind;
  throw SharedError(InputError(fmt::format(
      "the grid ({}) does not fit in memory: it needs {} a rank for {} and halos, but {} of {} memory is "
      "available to each; use more {}s{}, or fewer cells",
      format_axes(program.grid.domain.size, program.grid.dims), format_bytes(plan.bytes_per_rank),
      plan.arrays_text(), format_bytes(memory), kind, kind,
      program.precision == Precision::F64 ? ", precision = \"f32\"" : "")));
}

/// Launches cost the host a few microseconds each, which counts only where kernels are about as short.
Index steps_in_a_lap(const Program& program, const Plan& plan, const Machine& machine,
                     const SampleBuffers& samples) {
  constexpr double most_cells = 0x1p25;
  constexpr Index rounds = 24;
  if (!machine.device->traits().can_record || volume(plan.partition.largest_subdomain()) > most_cells ||
      program.step.has_loops() || (program.closing_step && program.closing_step->has_loops()))
    return 0;
  Index steps = rounds * plan.depth;
  for (const Probe& probe : program.probes) steps = std::min(steps, samples.half_room(probe.list));
  return round_down(steps, plan.depth);
}

}  // namespace

Simulation::Simulation(const Case& problem, Machine& machine, const SolverOptions& options)
    : Simulation(problem, machine, options, agreed_partition(problem, machine, options.split)) {}

Simulation::Simulation(const Case& problem, Machine& machine, const SolverOptions& options,
                       const Partition& partition)
    : problem_(problem),
      machine_(machine),
      options_(with_stored_tuning(options, problem.program, partition, machine)),
      backend_(make_backend(problem.program, machine, partition.largest_subdomain(), options_.tile)),
      memory_(memory_for_arrays(machine, partition)),
      plan_(plan_that_fits(problem, partition, machine, *backend_, options_, memory_)),
      timetable_(problem, problem.steps, plan_.probes_in_kernels),
      arrays_(problem.program, plan_, machine, *backend_),
      sizer_(problem, plan_, arrays_),
      lap_steps_(steps_in_a_lap(problem.program, plan_, machine, arrays_.samples())) {
  load_kernels();
  set_up();
  sizer_.look_ahead();
  sample();
  arrays_.shrink();
}

Simulation::Simulation(const Case& problem, Simulation& earlier, const std::map<VersionId, VersionId>& kept)
    : on_samples(earlier.on_samples),
      problem_(problem),
      machine_(earlier.machine_),
      options_(earlier.options_),
      backend_(make_backend(problem.program, machine_, earlier.plan_.partition.largest_subdomain(),
                            options_.tile)),
      memory_(earlier.memory_),
      plan_(plan_that_fits(problem, earlier.plan_.partition, machine_, *backend_, options_, memory_)),
      timetable_(problem, problem.steps, plan_.probes_in_kernels),
      arrays_(problem.program, plan_, machine_, *backend_,
              can_borrow(earlier, kept) ? &earlier.arrays_ : nullptr),
      sizer_(problem, plan_, arrays_),
      lap_steps_(steps_in_a_lap(problem.program, plan_, machine_, arrays_.samples())),
      growth_(earlier.growth_) {
  earlier.need_fields();
  load_kernels();
  if (!can_borrow(earlier, kept)) {
    set_up();
    arrays_.shrink();
  }
  arrays_.take_over(earlier.arrays_, kept, lies_like(earlier));
  if (earlier.step_ == 0) {
    sizer_.look_ahead();
    sample();
    return;
  }
  earlier.deliver_samples();
  earlier.arrays_.runner().fetch_scalars();
  restore_scalars(earlier.step_, earlier.state_scalars());
  last_finite_ = earlier.last_finite_;
  for (const Probe& probe : problem.program.probes) arrays_.samples().restart(probe.list, step_ + 1);
}

bool Simulation::can_borrow(const Simulation& earlier, const std::map<VersionId, VersionId>& kept) const {
  const auto have_as_many = [](const auto& own, const auto& other) {
    return own.first == other.first && own.second.running == other.second.running;
  };
  return lies_like(earlier) && kept.size() == plan_.setup.exit.size() &&
         std::ranges::equal(plan_.buffer_counts, earlier.plan_.buffer_counts, have_as_many);
}

void Simulation::load_kernels() {
  const Stopwatch compiling;
  for (const Round* round : plan_.rounds()) arrays_.runner().load(*round);
  seconds_compiling_ = compiling.seconds();
}

void Simulation::set_up() {
  {
    const auto watch = machine_.watch(Watchdog::Wait::Stepping);
    arrays_.connect();
  }
  load_inputs();
  arrays_.run(plan_.setup, 0);
  arrays_.narrow_masks();
}

void Simulation::load_inputs() {
  input_checksums_ = problem_.table_checksums;
  for (const InputArray& input : problem_.inputs) {
    if (!plan_.setup.entry.contains(input.version)) continue;
    arrays_.hold(input.version);
    std::unique_ptr<ArrayFile> file;
    Section array;
    machine_.communicator.agree([&] {
      file = open_input(problem_.arrays, input.array);
      array = find_section(*file, input.array);
    });
    const auto fill = [&](const Box& box, std::byte* cells) {
      read_fitted(array, input.fit, box, problem_.program.precision, cells);
    };
    const bool is_contiguous = array.array.is_contiguous && !input.array.is_transposed;
    input_checksums_[input.key] =
        machine_.communicator.any(!is_contiguous) ? write(input.version, fill) : load(input.version, fill);
  }
}

}  // namespace halocline
