#include "solver/simulation.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/checksum.hpp"
#include "io/formats/fitted_array.hpp"
#include "io/results/checkpoint.hpp"
#include "ir/reference.hpp"
#include "runtime/stored_tuning.hpp"
#include "solver/case_readers.hpp"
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

/// By their names in a checkpoint.
std::map<std::string, ScalarId> solver_outcomes(const Program& program) {
  std::map<std::string, ScalarId> all;
  for (const Field& field : program.fields) {
    if (!field.solver) continue;
    all["iterations." + field.name] = field.solver->outcome;
    all["residual." + field.name] = ScalarId(field.solver->outcome.number + 1);
    all["aggregates." + field.name] = field.solver->needs_aggregates;
  }
  return all;
}

/// For fields that were finite at the step `since`, and are not at `step`.
SharedError non_finite_error(const Names& fields, Index since, Index step) {
  const std::string subject =
      fmt::format("the field{} '{}'", fields.size() > 1 ? "s" : "", joined(fields, "', '"));
  return SharedError(Error(
      ExitStatus::NonFinite,
      step == 0 ? fmt::format("the initial values of {} are non-finite (NaN or infinite) at step 0", subject)
                : fmt::format(
                      "{} became non-finite (NaN or infinite) between steps {} and {}; the usual causes are "
                      "too large a time step, a division by 0, and a root or logarithm of a negative value",
                      subject, since, step)));
}

}  // namespace

std::string shared_case_text(const Communicator& communicator, const fs::path& path) {
  std::string text;
  communicator.on_root([&] { text = read_case_file(path); });
  communicator.broadcast(text);
  return text;
}

Case open_case(const Communicator& communicator, const fs::path& path, const Names& overrides,
               const TransformObserver& on_transform) {
  return open_case(communicator, {.path = path,
                                  .text = shared_case_text(communicator, path),
                                  .overrides = overrides,
                                  .on_transform = on_transform});
}

Case open_case(const Communicator& communicator, const GivenCase& given) {
  Case problem;
  GivenCase own = given;
  own.analyses_stability = given.analyses_stability && communicator.is_root();
  communicator.agree([&] { problem = load_case(own, case_readers(own.arrays)); });
  return problem;
}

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

void Simulation::need_fields() const {
  if (failure_) throw StepFailure(*failure_);
}

void Simulation::read(VersionId version, const Box& box, std::byte* cells) {
  need_fields();
  arrays_.box_out(version, box, cells);
}

VersionId Simulation::show(std::size_t quantity) {
  need_fields();
  arrays_.observe(plan_.quantities[quantity], step_);
  return problem_.program.quantities[quantity].version;
}

std::vector<StateArray> Simulation::state() const {
  std::vector<StateArray> arrays;
  for (const Field& field : problem_.program.named_fields()) {
    for (const VersionId version : {field.current, field.previous}) {
      if (plan_.setup.exit.contains(version))
        arrays.push_back({state_dataset(field.name, version == field.previous), version});
    }
  }
  return arrays;
}

SharedArray Simulation::share(VersionId version) {
  need_fields();
  machine_.device->finish(Stream::Compute);
  return arrays_.share(version);
}

void Simulation::note_write(VersionId version) {
  need_fields();
  arrays_.forget_halo(version);
  arrays_.forget_operators(false);
}

void Simulation::keep_in_place(const std::vector<VersionId>& versions, const std::function<void()>& steps) {
  std::map<VersionId, BufferId> homes;
  for (const VersionId version : versions) homes[version] = arrays_.buffer_of(version);
  const auto move_back = [&] {
    for (const auto& [version, buffer] : homes) arrays_.move_to(version, buffer);
  };
  try {
    steps();
  } catch (const SharedError&) {
    if (!failure_) move_back();
    throw;
  }
  move_back();
}

Bits Simulation::write(VersionId version, const std::function<void(const Box&, std::byte*)>& fill) {
  const Program& program = problem_.program;
  note_write(version);
  Bits sum = 0;
  machine_.communicator.agree([&] {
    for (const Box& piece : io_pieces(subdomain(), program.precision)) {
      arrays_.box_in(version, piece, [&](std::byte* cells) {
        fill(piece, cells);
        sum += checksum(cells, piece, program.grid.domain.size, program.precision);
      });
    }
  });
  return machine_.communicator.sum(sum);
}

Stretches Simulation::stretches() const {
  return {plan_.partition, machine_.communicator.rank(), bytes_of(problem_.program.precision),
          io_piece_bytes};
}

Bits Simulation::load(VersionId version, const std::function<void(const Box&, std::byte*)>& fill) {
  const Program& program = problem_.program;
  const Communicator& communicator = machine_.communicator;
  const Stretches parts = stretches();
  if (!parts.interleave()) return write(version, fill);
  arrays_.forget_halo(version);
  Bits sum = 0;
  std::vector<std::byte> cells;
  std::vector<std::byte> room;
  for (std::size_t turn = 0; turn < parts.turns(); ++turn) {
    const Box stretch = parts.stretch(turn);
    cells.resize(stretch.cells() * bytes_of(program.precision));
    communicator.agree([&] {
      if (!stretch.empty()) fill(stretch, cells.data());
    });
    sum += checksum(cells.data(), stretch, program.grid.domain.size, program.precision);
    const std::byte* own = parts.to_piece(communicator, turn, cells.data(), room);
    if (const Box piece = parts.piece(turn); !piece.empty()) {
      arrays_.box_in(version, piece, [&](std::byte* to) {
        std::copy_n(own, piece.cells() * bytes_of(program.precision), to);
      });
    }
  }
  return communicator.sum(sum);
}

Bits Simulation::state_checksum() {
  const Program& program = problem_.program;
  std::vector<std::byte> cells(std::min(io_piece_bytes, subdomain().cells() * bytes_of(program.precision)));
  std::string each;
  for (const auto& [dataset, version] : state()) {
    Bits sum = 0;
    for (const Box& piece : io_pieces(subdomain(), program.precision)) {
      read(version, piece, cells.data());
      sum += checksum(cells.data(), piece, program.grid.domain.size, program.precision);
    }
    each += fmt::format("{} {}\n", dataset, machine_.communicator.sum(sum));
  }
  return checksum(each);
}

std::map<std::string, double> Simulation::state_scalars() {
  std::map<std::string, double> named;
  if (const Spell& spell = clock().spell(); problem_.program.adaptive) {
    named = {{"clock.step", static_cast<double>(spell.step)},
             {"clock.time", spell.time},
             {"clock.dt", spell.dt},
             {"clock.wanted", spell.wanted}};
  }
  for (const auto& [name, scalar] : solver_outcomes(problem_.program))
    named[name] = arrays_.runner().scalars()[scalar.number];
  return named;
}

void Simulation::jump_to(Index step, const std::map<std::string, double>& scalars) {
  restore_scalars(step, scalars);
  sample_again();
}

void Simulation::restore_scalars(Index step, const std::map<std::string, double>& scalars) {
  step_ = last_finite_ = step;
  if (problem_.program.adaptive) {
    sizer_.restore({static_cast<Index>(scalars.at("clock.step")), scalars.at("clock.time"),
                    scalars.at("clock.dt"), scalars.at("clock.wanted")},
                   step);
  }
  for (const auto& [name, scalar] : solver_outcomes(problem_.program))
    arrays_.runner().set_scalars(scalar, std::array{scalars.at(name)});
}

void Simulation::sample_again() {
  for (const Probe& probe : problem_.program.probes) arrays_.samples().restart(probe.list, step_);
  sample();
}

void Simulation::advance(Index steps, bool will_look) {
  for (const Index end = step_ + steps; step_ < end;) advance_to_landing(end - step_, will_look);
}

void Simulation::advance_to_landing(Index steps, bool will_look) {
  need_fields();
  arrays_.runner().clock().start();
  try {
    for (const Index end = step_ + steps; step_ < end;) {
      const Index until = problem_.program.adaptive ? std::min(end, sizer_.prepare(step_)) : end;
      run_spell(until, clock().lands() || (will_look && until == end));
      if (!clock().lands()) continue;
      sizer_.land();
      break;
    }
    // Taking rows takes milliseconds. The device is busy now, but would be idle early in the next call.
    const SampleBuffers& samples = arrays_.samples();
    if (std::ranges::any_of(problem_.program.probes, [&](const Probe& probe) {
          return !samples.has_room(probe.list, step_ + samples.half_room(probe.list) / 2);
        }))
      deliver_sent_samples();
  } catch (const StepFailure& failure) {
    failure_ = failure;
  }
  arrays_.runner().clock().stop();
  machine_.device->finish(Stream::Compute);
  need_fields();
}

void Simulation::run_spell(Index end, bool will_look) {
  while (lap_steps_ > 0 && step_ < end) {
    const Index until = timetable_.last_break(step_, std::min(end, step_ + lap_steps_), end);
    run_lap(until, will_look && until == end);
  }
  step_to(end, will_look, false);
}

bool Simulation::closes_at(Index step, bool will_look) const {
  return plan_.closing_step && (will_look || timetable_.sample_needs_closing(step));
}

void Simulation::step_to(Index end, bool will_look, bool is_lap) {
  while (step_ < end) {
    const Index next = timetable_.next_sample(step_, end);
    const bool closes = closes_at(next, next == end && will_look);
    // What is left over at the very end comes only once, and is not worth a kernel for each value of dt.
    const bool only_compiled =
        problem_.program.adaptive || (problem_.has_parametric_steps && next == problem_.steps);
    for (const Index until = next - (closes ? 1 : 0); step_ < until;) {
      if (!is_lap) send_samples_ahead();
      run_steps(plan_.next_round_steps(until - step_, only_compiled));
    }
    if (closes && plan_.closing_step) {
      arrays_.run(*plan_.closing_step, step_);
      ++step_;
    }
    can_look_ = closes || !plan_.closing_step;
    sample();
  }
}

void Simulation::run_lap(Index end, bool will_look) {
  constexpr Index fewest_rounds = 4;
  if (end - step_ < fewest_rounds * plan_.depth || (step_ < problem_.steps && problem_.steps <= end)) {
    step_to(end, will_look, false);
    return;
  }
  std::vector<const Probe*> probes;
  probes.reserve(problem_.program.probes.size());
  for (const Probe& probe : problem_.program.probes) probes.push_back(&probe);
  send_samples_ahead();
  make_room_for_samples(probes, end);
  std::vector<Index> alike = timetable_.steps_to_samples(step_, end);
  alike.insert(alike.end(), {end - step_, closes_at(end, will_look) ? 1 : 0});
  // After a closing step they are sampled like any other.
  for (const Probe* probe : plan_.probes_in_kernels)
    alike.push_back(plan_.closing_step ? step_ % probe->every : 0);
  arrays_.run_lap(alike, step_, end - step_, [&] { step_to(end, will_look, true); });
  step_ = end;
  can_look_ = closes_at(end, will_look) || !plan_.closing_step;
  for (const Probe* probe : probes) arrays_.samples().keep_rows(probe->list, step_);
}

void Simulation::run_steps(int steps) {
  SampleBuffers& samples = arrays_.samples();
  make_room_for_samples(plan_.probes_in_kernels, step_ + steps);
  arrays_.run(plan_.stepping[steps - 1], step_);
  step_ += steps;
  for (const Probe* probe : plan_.probes_in_kernels) samples.keep_rows(probe->list, step_);
  deepest_round_ = std::max(deepest_round_, steps);
}

void Simulation::sample() {
  const std::vector<Probe>& probes = problem_.program.probes;
  SampleBuffers& samples = arrays_.samples();
  for (std::size_t k = 0; k < probes.size(); ++k) {
    if (!samples.lacks_rows(probes[k].list, step_)) continue;
    make_room_for_samples(std::array{&probes[k]}, step_);
    arrays_.observe(plan_.probes[k], step_);
    samples.keep_rows(probes[k].list, step_);
  }
}

void Simulation::send_samples_ahead() {
  for (const Probe& probe : problem_.program.probes) arrays_.samples().send_ahead(probe.list);
}

void Simulation::make_room_for_samples(std::span<const Probe* const> probes, Index step) {
  const auto has_room = [&](const Probe* probe) { return arrays_.samples().has_room(probe->list, step); };
  if (!std::ranges::all_of(probes, has_room)) deliver_sent_samples();
  if (!std::ranges::all_of(probes, has_room)) deliver_samples();
}

void Simulation::deliver_samples() {
  arrays_.runner().clock().enter(Stream::Compute, Phase::Output);
  for (const Probe& probe : problem_.program.probes) arrays_.samples().send_rows(probe.list);
  deliver_sent_samples();
}

void Simulation::deliver_sent_samples() {
  std::vector<ProbeRows> all;
  Index first_waiting = step_;
  for (const Probe& probe : problem_.program.probes) {
    Index& next_row = next_rows_[probe.list];
    ProbeRows& rows = all.emplace_back();
    const std::size_t points = probe.positions.size();
    if (machine_.communicator.is_root())
      rows.values.reserve(points * arrays_.samples().sent_rows(probe.list));
    const auto interpolate = [&](std::span<const double> at_cells) {
      rows.values.resize(rows.values.size() + points);
      probe.interpolation.apply(at_cells, std::span(rows.values).last(points));
    };
    for (const Index step : arrays_.samples().take_rows(probe.list, interpolate)) {
      rows.times.push_back(clock().time_at(step));
      next_row = step + probe.every;
    }
    first_waiting = std::min(first_waiting, next_row);
  }
  sizer_.forget_times_before(first_waiting);
  if (on_samples && !all.empty()) on_samples(std::move(all));
}

const std::vector<double>& Simulation::reduce(const Round& round) {
  need_fields();
  arrays_.observe(round, step_);
  return arrays_.runner().fetch_scalars();
}

Measurement Simulation::measure() {
  const Program& program = problem_.program;
  const std::vector<double>& scalars = reduce(plan_.measure);
  const auto value_of = [&](NodeId node) {
    return evaluate_scalar(program.graph, node, static_cast<double>(step_), scalars);
  };
  Measurement result{.stop_holds = program.stop != no_node && std::abs(value_of(program.stop)) > 0};
  for (const Diagnostic& diagnostic : program.diagnostics) {
    result.diagnostics.push_back(value_of(diagnostic.node));
  }
  return result;
}

std::optional<std::string> Simulation::check_finite() {
  const FieldSizes sizes = field_sizes(problem_.program, reduce(plan_.finite_check));
  if (const Names fields = non_finite_fields(sizes); !fields.empty())
    throw non_finite_error(fields, last_finite_, step_);
  last_finite_ = step_;
  return growth_.see(sizes, step_);
}

}  // namespace halocline
