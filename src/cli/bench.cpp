#include <fmt/core.h>

#include "cli/commands.hpp"
#include "solver/benchmark.hpp"

namespace halocline::cli {
namespace {

Names standard_names() {
  Names names;
  for (const auto& [file, text] : embedded_cases()) names.push_back(fs::path(file).stem().string());
  return names;
}

Case open_named(const Communicator& communicator, const std::string& name, const Names& overrides) {
  const auto standard = embedded_cases().find("bench/" + name + ".toml");
  if (standard != embedded_cases().end()) {
    return open_case(communicator, {standard->first, std::string(standard->second), overrides});
  }
  communicator.on_root([&] {
    if (fs::exists(name)) return;
    throw InputError(fmt::format("'{}' is neither a case file nor a standard case{}", name,
                                 suggestion(name, standard_names())));
  });
  return open_case(communicator, name, overrides);
}

}  // namespace

ExitStatus execute(const BenchCommand& command, const Console& console) {
  const Communicator& communicator = console.communicator;
  std::vector<Case> problems;
  for (const std::string& name : command.cases.empty() ? standard_names() : command.cases) {
    problems.push_back(open_named(communicator, name, command.flags.overrides));
  }
  Machine machine = open_machine(communicator, command.flags.solver);
  for (const std::string& warning : machine.warnings) console.warn(warning);
  const double bandwidth = copy_bandwidth(machine);
  console.line(fmt::format("{} on {}; a copy moves {:.1f} GB/s", counted(communicator.size(), "rank"),
                           machine.device->name(), bandwidth / 1e9));

  constexpr auto columns = "{:<12} {:<4} {:>16} {:>6} {:>6} {:>9} {:>9} {:>6} {:>7}";
  console.line(fmt::format(columns, "case", "type", "grid", "steps", "depth", "Gcell/s", "roofline", "ratio",
                           "copies"));
  ExitStatus status = ExitStatus::Done;
  for (const Case& problem : problems) {
    Names sizes;
    for (int axis = 0; axis < problem.program.grid.dims; ++axis) {
      sizes.push_back(std::to_string(problem.program.grid.domain.size[axis]));
    }
    const auto figure = [](double value) { return fmt::format("{:.{}f}", value, value < 100 ? 2 : 0); };
    try {
      const BenchmarkResult result =
          run_benchmark(problem, machine, command.flags.solver, bandwidth, command.seconds);
      console.line(fmt::format(columns, problem.name, name_of(problem.program.precision), joined(sizes, "x"),
                               result.steps, result.depth, figure(result.gcells_per_second),
                               figure(result.roofline), figure(result.gcells_per_second / result.roofline),
                               figure(result.copies)));
    } catch (const SharedError& error) {
      // A case that is too large for this machine should not cost the others their figures.
      if (problems.size() == 1) throw;
      console.warn(fmt::format("{} did not run: {}", problem.name, error.what()));
      status = error.status();
    }
  }
  return status;
}

}  // namespace halocline::cli
