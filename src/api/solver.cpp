#include <fmt/format.h>

#include <bit>
#include <utility>

#include "api/block_copies.hpp"
#include "api/caller.hpp"
#include "api/kept_samples.hpp"
#include "api/new_parameters.hpp"
#include "api/open_views.hpp"
#include "api/pacer.hpp"
#include "ir/limits.hpp"
#include "solver/open_case.hpp"
#include "solver/recorder.hpp"

namespace halocline {
namespace {

Block as_block(const Box& box) {
  const Offset size = box.size();
  return {{box.lo[0], box.lo[1], box.lo[2]}, {size[0], size[1], size[2]}};
}

GivenCase for_a_caller(GivenCase given) {
  given.has_fixed_coefficients = false;
  given.clock_origin = ClockOrigin{};
  return given;
}

/// Empty if the working directory has been removed.
fs::path directory_now() {
  std::error_code ignored;
  return fs::current_path(ignored);
}

Machine machine_for(const Caller& caller, const Case& problem) {
  caller.warn(problem.warnings);
  Machine machine = open_machine(caller.communicator, caller.solver);
  machine.aside([&] { caller.warn(machine.warnings); });
  return machine;
}

/// Keeps the solver's GPU current during a call.
class CallOnDevice {
 public:
  explicit CallOnDevice(Machine& machine) : machine_(machine) { machine.selection = machine.select(); }
  CallOnDevice(const CallOnDevice&) = delete;
  CallOnDevice& operator=(const CallOnDevice&) = delete;
  ~CallOnDevice() { machine_.selection.reset(); }

 private:
  Machine& machine_;
};

/// For a refusal that follows from the arguments alone, and so comes on all ranks with no message sent.
template <class Action>
auto refusing_alike(const Action& action) try {
  return action();
} catch (const InputError& error) {
  throw SharedError(error);
}

}  // namespace

struct [[gnu::visibility("hidden")]] Solver::State {
  State(Caller given_by, GivenCase given_case, bool keeps_probes)
      : caller(std::move(given_by)),
        given(for_a_caller(std::move(given_case))),
        problem(std::make_unique<Case>(open_case(caller.communicator, given))),
        machine(machine_for(caller, *problem)),
        simulation(std::make_unique<Simulation>(*problem, machine, caller.solver)),
        arrays(named_arrays(problem->program)) {
    if (keeps_probes) simulation->on_samples = [this](const auto& rows) { samples.add(rows); };
    machine.selection.reset();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    try {
      machine.selection = machine.select();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a GPU that has failed has nothing left to free
    }
  }

  [[nodiscard]] std::vector<NamedArray> find(const std::string& name) const {
    return refusing_alike([&] { return find_arrays(*problem, arrays, name); });
  }

  [[nodiscard]] NamedArray find_single(const std::string& name) const {
    const std::vector<NamedArray> found = find(name);
    if (!has_components(*problem, name)) return found[0];
    throw SharedError(
        InputError(fmt::format("'{}' has components; name one of them, such as '{}'", name, found[0].name)));
  }

  [[nodiscard]] Shape shape_of(const std::string& name) const {
    const Index count = std::ssize(find(name));
    Shape shape = halocline::shape_of(simulation->subdomain().size(), problem->program.grid.dims);
    if (has_components(*problem, name)) shape.insert(shape.begin(), count);
    return shape;
  }

  [[nodiscard]] ArrayForm form_for(const std::string& name, const ArrayIn& array) const {
    const std::string called = fmt::format("the array for '{}'", name);
    ArrayForm form = checked_form(array, called);
    if (form.shape == shape_of(name)) return form;
    Names order(axis_names.rend() - problem->program.grid.dims, axis_names.rend());
    if (has_components(*problem, name)) order.insert(order.begin(), "component");
    throw InputError(fmt::format("{} has shape {}, but {} needs {}, in the order ({})", called,
                                 format_shape(form.shape),
                                 machine.communicator.size() > 1 ? "this rank's block" : "the grid",
                                 format_shape(shape_of(name)), joined(order)));
  }

  void warn(const Names& messages) {
    if (!messages.empty()) machine.aside([&] { caller.warn(messages); });
  }

  void note_written(const std::vector<NamedArray>& changed) {
    for (const NamedArray& array : changed) written.insert(array.name);
    if (!changed.empty() && simulation->step() == 0) has_stale_samples = true;
  }

  /// Collective: takes note of writes through views, before any kernel reads the fields. Returns the arrays
  /// that have views.
  std::vector<NamedArray> take_writes() {
    std::vector<NamedArray> viewed = views.take_writes(arrays, *simulation, machine);
    note_written(viewed);
    if (std::exchange(has_stale_samples, false) && simulation->on_samples) {
      samples.restart();
      simulation->sample_again();
    }
    return viewed;
  }

  void take_steps(Index steps, const std::function<void()>& action) {
    const CallOnDevice call(machine);
    if (steps < 0 || steps > limits::steps - simulation->step())
      throw SharedError(InputError(fmt::format("cannot advance by {} steps", steps)));
    std::vector<VersionId> viewed;
    for (const NamedArray& array : take_writes()) viewed.push_back(array.version);
    simulation->keep_in_place(viewed, action);
  }

  Caller caller;
  GivenCase given;
  /// Where the paths in `given` start from.
  fs::path working_directory = directory_now();
  std::unique_ptr<Case> problem;
  Machine machine;
  std::unique_ptr<Simulation> simulation;
  std::vector<NamedArray> arrays;
  OpenViews views;
  /// The arrays that may no longer hold what the case gave them, though no step has changed them.
  std::set<std::string> written;
  KeptSamples samples;
  /// The fields of step 0 have changed since the probes sampled them.
  bool has_stale_samples = false;
  Pacer pacer;
};

Solver::Solver(std::unique_ptr<State> state) : state_(std::move(state)) {}
Solver::Solver(Solver&& other) noexcept = default;
Solver& Solver::operator=(Solver&& other) noexcept = default;
Solver::~Solver() = default;

Solver Solver::from_file(MPI_Comm communicator, const fs::path& path, const Options& options) {
  const Caller caller(communicator, options);
  return Solver(std::make_unique<State>(caller, caller.case_in(path, options), options.keeps_probes));
}

Solver Solver::from_text(MPI_Comm communicator, const std::string& text, const Options& options) {
  const Caller caller(communicator, options);
  return Solver(std::make_unique<State>(caller, caller.case_of(text, options), options.keeps_probes));
}

void Solver::advance(std::int64_t steps) {
  state_->take_steps(steps, [&] {
    Simulation& simulation = *state_->simulation;
    simulation.advance(steps);
    if (!simulation.is_check_due()) return;
    if (const auto warning = simulation.check_finite()) state_->warn({*warning});
  });
}

bool Solver::advance(std::int64_t steps, const std::function<bool(const Progress&)>& go_on) {
  const auto ask = [&](const Progress& progress) {
    bool answer = true;
    if (go_on) state_->machine.aside([&] { answer = go_on(progress); });
    return answer;
  };
  bool has_finished = false;
  state_->take_steps(steps, [&] {
    has_finished = state_->pacer.advance(*state_->simulation, *state_->problem, state_->machine.communicator,
                                         steps, {ask, [&](const auto& warning) { state_->warn({warning}); }});
  });
  return has_finished;
}

std::int64_t Solver::step() const { return state_->simulation->step(); }
double Solver::time() const { return state_->simulation->time(); }
double Solver::dt() const { return state_->simulation->clock().spell().dt; }
int Solver::dimensions() const { return state_->problem->program.grid.dims; }
std::string Solver::precision() const { return std::string(name_of(state_->problem->program.precision)); }
std::string Solver::backend() const { return std::string(state_->simulation->backend_name()); }
Block Solver::grid() const { return as_block(state_->problem->program.grid.domain.box()); }
Block Solver::block() const { return as_block(state_->simulation->subdomain()); }

double Solver::coordinate(const std::string& field, int axis, std::int64_t index) const {
  const Grid& own = state_->problem->program.grid;
  if (axis < 0 || axis >= own.dims) throw InputError(fmt::format("the grid has no axis number {}", axis));
  return own.coordinate(axis, index, !field.empty() && state_->find_single(field).stagger[axis]);
}

std::vector<std::string> Solver::fields() const {
  Names names;
  for (const NamedArray& array : state_->arrays) names.push_back(array.name);
  return names;
}

std::vector<std::int64_t> Solver::shape(const std::string& field) const {
  const Shape lengths = state_->shape_of(field);
  return {lengths.begin(), lengths.end()};
}

std::vector<double> Solver::read(const std::string& field) {
  std::vector<double> values(cells_in(state_->shape_of(field)));
  read_array(field, {values.data(), "f64", shape(field)});
  return values;
}

void Solver::read_array(const std::string& field, const ArrayOut& into) {
  const CallOnDevice call(state_->machine);
  const std::vector<NamedArray> arrays = state_->find(field);
  ArrayForm form;
  const auto check = [&] {
    form = state_->form_for(field, {into.data, into.type, into.shape, into.strides});
    const auto is_aligned = [&](Index bytes) { return bytes % form.type.bytes == 0; };
    if (form.type.big_endian != (std::endian::native == std::endian::big) || form.type.name() == "f16" ||
        !is_aligned(std::bit_cast<std::intptr_t>(into.data)) ||
        !std::ranges::all_of(form.pitches, is_aligned))
      throw InputError("an array to read into must be aligned, in this host's byte order, and not f16");
  };
  if (arrays[0].version == no_version) {
    state_->machine.communicator.agree(check);
    state_->take_writes();
  } else {
    check();
    state_->views.await_caller(state_->machine);
  }
  Simulation& simulation = *state_->simulation;
  for (Index k = 0; k < std::ssize(arrays); ++k) {
    const VersionId version =
        arrays[k].version != no_version ? arrays[k].version : simulation.show(arrays[k].quantity);
    read_block(simulation, version, state_->problem->program,
               static_cast<std::byte*>(into.data) + k * form.pitches[0], form);
  }
}

void Solver::write(const std::string& field, const std::vector<double>& values) {
  const Communicator& communicator = state_->machine.communicator;
  communicator.agree([&] {
    const Index cells = cells_in(state_->shape_of(field));
    if (std::ssize(values) == cells) return;
    throw InputError(fmt::format("rank {} gave {} for '{}', but its block has {}", communicator.rank(),
                                 counted(std::ssize(values), "value"), field, counted(cells, "cell")));
  });
  write_array(field, {values.data(), "f64", shape(field)});
}

void Solver::write_array(const std::string& field, const ArrayIn& values) {
  const CallOnDevice call(state_->machine);
  std::vector<NamedArray> arrays;
  ArrayForm form;
  state_->machine.communicator.agree([&] {
    arrays = state_->find(field);
    if (arrays[0].version == no_version)
      throw InputError(fmt::format("'{}' is derived, and cannot be written", field));
    form = state_->form_for(field, values);
    state_->views.await_caller(state_->machine);
  });
  state_->note_written(arrays);
  for (Index k = 0; k < std::ssize(arrays); ++k) {
    write_block(*state_->simulation, arrays[k].version, state_->problem->program,
                static_cast<const std::byte*>(values.data) + k * form.pitches[0], form);
  }
}

FieldView Solver::view(const std::string& field) {
  const CallOnDevice call(state_->machine);
  return refusing_alike([&] {
    return state_->views.open(state_->find_single(field), state_->problem->program, *state_->simulation,
                              state_->machine);
  });
}

std::map<std::string, double> Solver::parameters() const { return state_->problem->parameters; }

void Solver::set_parameters(const std::map<std::string, double>& values) {
  State& state = *state_;
  const CallOnDevice call(state.machine);
  const Communicator& communicator = state.machine.communicator;
  GivenCase given;
  communicator.agree([&] {
    given = with_parameters(state.given, *state.problem, values);
    if (directory_now() != state.working_directory) given.path = state.working_directory / given.path;
  });
  const Names texts = communicator.gather(joined(given.overrides, "\n"));
  if (std::ranges::count(texts, texts[0]) != std::ssize(texts))
    throw SharedError(InputError("the ranks gave different values for the parameters"));
  auto problem = std::make_unique<Case>(open_case(communicator, given));
  if (step() > 0 && !problem->program.adaptive && problem->dt != state.problem->dt) {
    given.clock_origin = ClockOrigin{step(), time()};
    problem = std::make_unique<Case>(open_case(communicator, given));
  }
  state.take_writes();
  Succession succession;
  communicator.agree([&] { succession = plan_succession(*state.problem, *problem, step(), state.written); });
  auto simulation = std::make_unique<Simulation>(*problem, *state.simulation, succession.kept);
  if (!simulation->lies_like(*state.simulation) && communicator.any(state.views.is_any_held()))
    throw SharedError(InputError("this would move the fields in memory, so their views must go first"));

  if (step() == 0) state.samples.restart();
  for (const std::string& warning : problem->warnings) {
    if (!contains(state.problem->warnings, warning)) succession.warnings.push_back(warning);
  }
  state.simulation = std::move(simulation);
  state.problem = std::move(problem);
  state.given = std::move(given);
  state.arrays = named_arrays(state.problem->program);
  state.warn(succession.warnings);
}

std::map<std::string, double> Solver::diagnostics() {
  const CallOnDevice call(state_->machine);
  state_->take_writes();
  const std::vector<double> values = state_->simulation->measure().diagnostics;
  std::map<std::string, double> named;
  for (std::size_t k = 0; k < values.size(); ++k)
    named[state_->problem->program.diagnostics[k].name] = values[k];
  return named;
}

std::map<std::string, ProbeSamples> Solver::take_probes() {
  const CallOnDevice call(state_->machine);
  if (!state_->simulation->on_samples)
    throw SharedError(InputError("a solver keeps its probes' samples only with Options::keeps_probes"));
  state_->take_writes();
  state_->simulation->deliver_samples();
  return state_->samples.take(state_->problem->program, state_->machine.communicator);
}

void Solver::write_snapshot(const fs::path& path) {
  const CallOnDevice call(state_->machine);
  Simulation& simulation = *state_->simulation;
  const Communicator& communicator = state_->machine.communicator;
  const SnapshotFormat format = snapshot_format(*state_->problem);
  if (format.arrays.empty())
    throw SharedError(InputError("a snapshot would be empty, since output.fields is"));
  state_->take_writes();
  const Stretches stretches = simulation.stretches();
  const auto file = begin_snapshot(communicator, path, format, {step(), time()});
  std::vector<std::byte> cells;
  std::vector<std::byte> room;
  for (std::size_t array = 0; array < format.arrays.size(); ++array) {
    const VersionId version = simulation.show(array);
    for (std::size_t turn = 0; turn < stretches.turns(); ++turn) {
      const Box piece = stretches.piece(turn);
      cells.resize(piece.cells() * bytes_of(format.computed));
      if (!piece.empty()) simulation.read(version, piece, cells.data());
      file->write(array, stretches.stretch(turn),
                  stretches.to_stretch(communicator, turn, cells.data(), room));
    }
  }
  file->publish();
  if (const auto warning = overflow_warning(communicator, format)) state_->warn({*warning});
}

}  // namespace halocline
