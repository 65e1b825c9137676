#include <fmt/format.h>

#include <variant>

#include "cli/commands.hpp"
#include "solver/open_case.hpp"
#include "tuning/benchmark.hpp"
#include "tuning/named_filters.hpp"
#include "tuning/tuner.hpp"

namespace halocline::cli {
namespace {

constexpr auto columns = "{:<26} {:<4} {:>16} {:>6} {:>6} {:>9} {:>9} {:>6} {:>7}";

Names standard_names() {
  Names names = embedded_names("bench");
  append(names, standard_filters());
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

std::string figure(double value) {
  if (value < 0.1) return fmt::format("{:.4f}", value);
  if (value < 1) return fmt::format("{:.3f}", value);
  return fmt::format("{:.{}f}", value, value < 100 ? 2 : 0);
}

std::string row(const std::string& name, Precision precision, const Grid& grid,
                const BenchmarkResult& result) {
  Names sizes;
  for (int axis = 0; axis < grid.dims; ++axis) sizes.push_back(std::to_string(grid.domain.size[axis]));
  return fmt::format(columns, name, name_of(precision), joined(sizes, "x"), result.steps, result.depth,
                     figure(result.gcells_per_second), figure(result.roofline),
                     fmt::format("{:.2f}", result.gcells_per_second / result.roofline),
                     figure(result.copies));
}

struct Bench {
  const BenchCommand& command;
  const Console& console;
  Machine& machine;
  double bandwidth;

  [[nodiscard]] SolverOptions tuned(const Case& problem) const {
    constexpr double trials_in_a_repeat = 20;
    const Trial best = tune(problem, machine, command.flags.solver, command.seconds / trials_in_a_repeat,
                            [&](const Trial& trial) {
                              console.line(fmt::format("  {:>9} Gcell/s with {}",
                                                       figure(trial.gcells_per_second), trial.tuning.text()));
                            });
    console.line(fmt::format("  runs of this case on this device will take {}", best.tuning.text()));
    return best.tuning.applied_to(command.flags.solver);
  }

  std::string operator()(const std::string& /*name*/, const Case& problem) const {
    const SolverOptions options = command.tunes ? tuned(problem) : command.flags.solver;
    const Grid& grid = problem.program.grid;
    const BenchmarkResult result = run_benchmark(problem, machine, options, bandwidth, command.seconds);
    std::string text = row(problem.name, problem.program.precision, grid, result);
    if (result.iterations.empty()) return text;
    text += fmt::format("\n  {:.4g} s a step{}", volume(grid.domain.size) / result.gcells_per_second / 1e9,
                        problem.steps == 1 ? ", with the set-up" : "");
    for (const auto& [field, iterations] : result.iterations)
      text += fmt::format("; {} for {}", counted(iterations, "iteration"), field);
    return text;
  }

  std::string operator()(const std::string& name, const FilterSpec& spec) const {
    const Shape shape = bench_shape(spec, machine.gpu() != nullptr);
    FilterJob job{.shape = shape};
    machine.communicator.agree([&] {
      job.filters = {make_filter(spec, static_cast<int>(shape.size()), job.precision)};
      job.filters[0].method = command.method;
      job = with_methods(job, true);
    });
    BenchmarkResult result = run_benchmark(job, machine, command.flags.solver, bandwidth, command.seconds);
    if (spec.kind == FilterKind::Deconvolve) {
      result.steps *= spec.iterations;
      result.gcells_per_second *= static_cast<double>(spec.iterations);
    }
    const Filter& filter = job.filters[0];
    return row(
        filter.has_weights() ? fmt::format("{} ({})", name, method_names[static_cast<int>(filter.method)])
                             : name,
        job.precision, {.dims = static_cast<int>(shape.size()), .domain = {.size = size_of(shape)}}, result);
  }
};

}  // namespace

ExitStatus execute(const BenchCommand& command, const Console& console) {
  const Communicator& communicator = console.communicator;
  const auto is_filter = [](const std::string& name) { return filter_named(name).has_value(); };
  if (command.tunes && (command.cases.empty() || std::ranges::any_of(command.cases, is_filter)))
    throw SharedError(InputError("--tune needs the cases to tune, and filters have nothing to tune"));
  const Names names = command.cases.empty() ? standard_names() : command.cases;
  std::vector<std::variant<Case, FilterSpec>> problems;
  for (const std::string& name : names) {
    if (auto spec = filter_named(name)) {
      problems.emplace_back(std::move(*spec));
    } else {
      problems.emplace_back(open_named(communicator, name, command.flags.overrides));
    }
  }
  Machine machine = open_machine(communicator, command.flags.solver);
  console.warn_of_each(machine.warnings);
  const Bench bench{command, console, machine, copy_bandwidth(machine)};
  console.line(fmt::format("{} on {}; a copy moves {:.1f} GB/s", counted(communicator.size(), "rank"),
                           machine.device->name(), bench.bandwidth / 1e9));
  console.line(fmt::format(columns, "case", "type", "grid", "steps", "depth", "Gcell/s", "roofline", "ratio",
                           "copies"));
  ExitStatus status = ExitStatus::Done;
  for (std::size_t k = 0; k < names.size(); ++k) {
    try {
      console.line(std::visit([&](const auto& problem) { return bench(names[k], problem); }, problems[k]));
    } catch (const SharedError& error) {
      // A case that is too large for this machine should not cost the others their figures.
      if (names.size() == 1) throw;
      console.warn(fmt::format("{} did not run: {}", names[k], error.what()));
      status = error.status();
    }
  }
  return status;
}

}  // namespace halocline::cli
