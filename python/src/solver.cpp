#include <utility>

#include "callbacks.hpp"

namespace halocline::python {
namespace {

/// python/halocline/_solver.py lets one thread at a time use it.
struct BoundSolver {
  explicit BoundSolver(nb::handle setup) {
    CaseSetup given(setup);
    given.options.on_warning = [this](const std::string& message) { warnings.push_back(message); };
    const nb::gil_scoped_release no_gil;
    solver = std::make_unique<Solver>(
        given.is_text ? Solver::from_text(given.communicator, given.source, given.options)
                      : Solver::from_file(given.communicator, given.source, given.options));
  }

  /// Python raises a warning if it is told to, which must not happen within a collective call.
  std::vector<std::string> warnings;
  std::unique_ptr<Solver> solver;
};

template <class Result, class... Arguments>
auto forwarded(Result (Solver::*method)(Arguments...)) {
  return [method](BoundSolver& self, Arguments... arguments) {
    const nb::gil_scoped_release no_gil;
    return (*self.solver.*method)(arguments...);
  };
}

template <class Result, class... Arguments>
auto forwarded(Result (Solver::*method)(Arguments...) const) {
  return [method](const BoundSolver& self, Arguments... arguments) {
    return (*self.solver.*method)(arguments...);
  };
}

nb::bytes bytes_of_values(const std::vector<double>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(double));
}

bool advance_watched(BoundSolver& self, std::int64_t steps, nb::handle show) {
  Callbacks callbacks;
  bool has_finished = false;
  callbacks.during([&] {
    has_finished = self.solver->advance(steps, [&](const Progress& progress) {
      callbacks.call_now_and_then([&] { show(tuple_of(progress)); });
      return !callbacks.has_raised();
    });
  });
  return has_finished;
}

void read_described(BoundSolver& self, const std::string& field, nb::handle described) {
  const ArrayOut into = array_from(described);
  const nb::gil_scoped_release no_gil;
  self.solver->read_array(field, into);
}

void write_described(BoundSolver& self, const std::string& field, nb::handle described) {
  const ArrayIn values = constant_array_from(described);
  const nb::gil_scoped_release no_gil;
  self.solver->write_array(field, values);
}

nb::list take_probe_samples(BoundSolver& self) {
  nb::list all;
  for (const auto& [name, samples] : forwarded (&Solver::take_probes)(self)) {
    all.append(nb::make_tuple(name, samples.first, samples.points, bytes_of_values(samples.times),
                              bytes_of_values(samples.values)));
  }
  return all;
}

nb::bytes block_coordinates(const BoundSolver& self, const std::string& field, int axis) {
  const Block block = self.solver->block();
  std::vector<double> values(block.size.at(axis));
  for (std::int64_t k = 0; k < std::ssize(values); ++k)
    values[k] = self.solver->coordinate(field, axis, block.first[axis] + k);
  return bytes_of_values(values);
}

nb::list take_solver_warnings(BoundSolver& self) {
  nb::list all;
  for (const std::string& message : std::exchange(self.warnings, {})) all.append(text_of(message));
  return all;
}

}  // namespace

void bind_solver(nb::module_& module) {
  nb::class_<Block>(module, "Block").def_ro("first", &Block::first).def_ro("size", &Block::size);
  nb::class_<BoundSolver>(module, "Solver")
      .def(nb::init<nb::handle>())
      .def("take_warnings", take_solver_warnings)
      .def("advance", advance_watched)
      .def("step", forwarded(&Solver::step))
      .def("time", forwarded(&Solver::time))
      .def("dt", forwarded(&Solver::dt))
      .def("precision", forwarded(&Solver::precision))
      .def("backend", forwarded(&Solver::backend))
      .def("dimensions", forwarded(&Solver::dimensions))
      .def("grid", forwarded(&Solver::grid))
      .def("block", forwarded(&Solver::block))
      .def("coordinates", block_coordinates)
      .def("fields", forwarded(&Solver::fields))
      .def("shape", forwarded(&Solver::shape))
      .def("read", read_described)
      .def("write", write_described)
      .def("view", forwarded(&Solver::view))
      .def("parameters", forwarded(&Solver::parameters))
      .def("set_parameters", forwarded(&Solver::set_parameters))
      .def("diagnostics", forwarded(&Solver::diagnostics))
      .def("take_probes", take_probe_samples)
      .def("write_snapshot", [](BoundSolver& self, const nb::bytes& path) {
        forwarded (&Solver::write_snapshot)(self, bytes_from(path));
      });
}

}  // namespace halocline::python
