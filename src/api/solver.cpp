#include <fmt/format.h>

#include "api/caller.hpp"
#include "ir/limits.hpp"
#include "solver/recorder.hpp"

namespace halocline {
namespace {

Block as_block(const Box& box) {
  const Offset size = box.size();
  return {{box.lo[0], box.lo[1], box.lo[2]}, {size[0], size[1], size[2]}};
}

Case open_for_writing(const Caller& caller, GivenCase given) {
  given.has_fixed_coefficients = false;
  return open_case(caller.communicator, given);
}

Machine machine_for(const Caller& caller, const Case& problem) {
  caller.warn(problem.warnings);
  Machine machine = open_machine(caller.communicator, caller.solver);
  machine.aside([&] { caller.warn(machine.warnings); });
  return machine;
}

}  // namespace

/// An array that a caller can name.
struct NamedArray {  // NOLINT(misc-use-internal-linkage): `Solver::State` holds some
  std::string name;
  Stagger stagger{};
  /// A derived value has none, but a place among the program's quantities.
  VersionId version = no_version;
  std::size_t quantity = 0;
};

namespace {

std::vector<NamedArray> named_arrays(const Program& program, const Plan& plan) {
  std::vector<NamedArray> arrays;
  for (const Field& field : program.named_fields()) {
    if (plan.setup.exit.contains(field.current)) arrays.push_back({field.name, field.stagger, field.current});
    if (plan.setup.exit.contains(field.previous))
      arrays.push_back({field.name + "[t-1]", field.stagger, field.previous});
  }
  for (std::size_t k = 0; k < program.quantities.size(); ++k) {
    const Quantity& quantity = program.quantities[k];
    if (!program.find_field(quantity.name))
      arrays.push_back({quantity.name, quantity.stagger, no_version, k});
  }
  return arrays;
}

}  // namespace

struct [[gnu::visibility("hidden")]] Solver::State {
  State(Caller given, Case checked)
      : caller(std::move(given)),
        problem(std::move(checked)),
        machine(machine_for(caller, problem)),
        simulation(problem, machine, caller.solver),
        arrays(named_arrays(problem.program, simulation.plan())) {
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

  [[nodiscard]] const NamedArray& find(const std::string& name) const {
    const auto found = std::ranges::find(arrays, name, &NamedArray::name);
    if (found != arrays.end()) return *found;
    Names names(arrays.size());
    std::ranges::transform(arrays, names.begin(), &NamedArray::name);
    throw InputError(
        problem.program.find_field(split(name, '[')[0])
            ? fmt::format("'{}' is not stored, since the model and the outputs never read it", name)
            : fmt::format("the case has no field '{}'{}", name, suggestion(name, names)));
  }

  Caller caller;
  Case problem;
  Machine machine;
  Simulation simulation;
  std::vector<NamedArray> arrays;
};

Solver::Solver(std::unique_ptr<State> state) : state_(std::move(state)) {}
Solver::Solver(Solver&& other) noexcept = default;
Solver& Solver::operator=(Solver&& other) noexcept = default;
Solver::~Solver() = default;

Solver Solver::from_file(MPI_Comm communicator, const fs::path& path, const Options& options) {
  const Caller caller(communicator, options);
  return Solver(std::make_unique<State>(
      caller,
      open_for_writing(caller, {path, shared_case_text(caller.communicator, path), options.overrides})));
}

Solver Solver::from_text(MPI_Comm communicator, const std::string& text, const Options& options) {
  const Caller caller(communicator, options);
  GivenCase given{"case.toml", text, options.overrides};
  caller.communicator.broadcast(given.text);
  return Solver(std::make_unique<State>(caller, open_for_writing(caller, given)));
}

void Solver::advance(std::int64_t steps) {
  const auto selection = state_->machine.select();
  Simulation& simulation = state_->simulation;
  if (steps < 0 || steps > limits::steps - step())
    throw SharedError(InputError(fmt::format("cannot advance by {} steps", steps)));
  simulation.advance(steps);
  if (!simulation.is_check_due()) return;
  if (const auto warning = simulation.check_finite())
    state_->machine.aside([&] { state_->caller.warn({*warning}); });
}

std::int64_t Solver::step() const { return state_->simulation.step(); }
double Solver::time() const { return state_->simulation.time(); }
Block Solver::grid() const { return as_block(state_->problem.program.grid.domain.box()); }
Block Solver::block() const { return as_block(state_->simulation.subdomain()); }

double Solver::coordinate(const std::string& field, int axis, std::int64_t index) const {
  const Grid& own = state_->problem.program.grid;
  if (axis < 0 || axis >= own.dims) throw InputError(fmt::format("the grid has no axis number {}", axis));
  return own.coordinate(axis, index, state_->find(field).stagger[axis]);
}

std::vector<double> Solver::read(const std::string& field) {
  const auto selection = state_->machine.select();
  Simulation& simulation = state_->simulation;
  const Precision precision = state_->problem.program.precision;
  NamedArray array;
  state_->machine.communicator.agree([&] { array = state_->find(field); });
  const VersionId version = array.version != no_version ? array.version : simulation.show(array.quantity);
  std::vector<double> values;
  values.reserve(simulation.subdomain().cells());
  with_type(precision, [&]<class T>(T) {
    std::vector<T> cells;
    for (const Box& piece : io_pieces(simulation.subdomain(), precision)) {
      cells.resize(piece.cells());
      simulation.read(version, piece, reinterpret_cast<std::byte*>(cells.data()));
      values.insert(values.end(), cells.begin(), cells.end());
    }
  });
  return values;
}

void Solver::write(const std::string& field, const std::vector<double>& values) {
  const auto selection = state_->machine.select();
  const Communicator& communicator = state_->machine.communicator;
  const Layout own{state_->simulation.subdomain()};
  VersionId version = no_version;
  communicator.agree([&] {
    version = state_->find(field).version;
    if (version == no_version) throw InputError(fmt::format("'{}' is derived, and cannot be written", field));
    if (std::ssize(values) == own.stored.cells()) return;
    throw InputError(fmt::format("rank {} gave {} for '{}', but its block has {}", communicator.rank(),
                                 counted(std::ssize(values), "value"), field,
                                 counted(own.stored.cells(), "cell")));
  });
  state_->simulation.write(version, [&](const Box& piece, std::byte* cells) {
    with_type(state_->problem.program.precision, [&]<class T>(T) {
      std::copy_n(&values[own.position(piece.lo)], piece.cells(), reinterpret_cast<T*>(cells));
    });
  });
}

std::map<std::string, double> Solver::diagnostics() {
  const auto selection = state_->machine.select();
  const std::vector<double> values = state_->simulation.measure().diagnostics;
  std::map<std::string, double> named;
  for (std::size_t k = 0; k < values.size(); ++k)
    named[state_->problem.program.diagnostics[k].name] = values[k];
  return named;
}

void Solver::write_snapshot(const fs::path& path) {
  const auto selection = state_->machine.select();
  Simulation& simulation = state_->simulation;
  const Communicator& communicator = state_->machine.communicator;
  const SnapshotFormat format = snapshot_format(state_->problem);
  if (format.arrays.empty())
    throw SharedError(InputError("a snapshot would be empty, since output.fields is"));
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
  if (const auto warning = overflow_warning(communicator, format))
    state_->machine.aside([&] { state_->caller.warn({*warning}); });
}

}  // namespace halocline
