#include "tests/support/cases.hpp"

#include <fmt/format.h>

#include "tests/support/refusal.hpp"

namespace halocline::test {
namespace {

std::vector<double> whole_field(Simulation& simulation, const Communicator& communicator,
                                const Program& program, std::size_t quantity) {
  const VersionId version = simulation.show(quantity);
  const Index cell_bytes = bytes_of(program.precision);
  const Box own = simulation.subdomain();
  std::string mine(own.cells() * cell_bytes, '\0');
  if (!own.empty()) simulation.read(version, own, reinterpret_cast<std::byte*>(mine.data()));
  Names subdomains = communicator.gather(mine);

  const Layout layout{program.grid.domain.box(), cell_bytes};
  return with_type(program.precision, [&]<class T>(T) {
    std::vector<T> cells(layout.stored.cells());
    for (int rank = 0; rank < communicator.size(); ++rank) {
      const Box subdomain = simulation.plan().partition.subdomain(rank);
      copy_on_host({{reinterpret_cast<std::byte*>(subdomains[rank].data()), {subdomain, cell_bytes}},
                    {reinterpret_cast<std::byte*>(cells.data()), layout},
                    subdomain});
    }
    return std::vector<double>(cells.begin(), cells.end());
  });
}

std::string first_difference(const std::string& what, const std::vector<double>& a,
                             const std::vector<double>& b) {
  const auto same = [](double x, double y) { return to_bits(x) == to_bits(y) || (x != x && y != y); };
  const auto [left, right] = std::ranges::mismatch(a, b, same);
  if (left == a.end() && right == b.end()) return "";
  if (a.size() != b.size()) return what + " differs in size";
  return fmt::format("{}, value {}: {} against {}", what, left - a.begin(), *left, *right);
}

}  // namespace

Case load(const std::string& text, const Names& overrides, bool optimises) {
  const FileReaders readers{
      [](const ArrayName& /*name*/) { return ArrayShape{"/data", {3, 4}}; },
      [](const ArrayName& name, Index /*most*/) { return parse_number_table(name.file.string(), "table"); },
      [](const InputArray& /*input*/, const Box& box) { return std::vector<double>(box.cells()); }};
  return load_case({"case.toml", text, overrides, optimises}, readers);
}

std::string refusal(const std::string& text, const Names& overrides) {
  return refusal_of([&] { load(text, overrides); });
}

Outcome run(const Case& problem, Machine& machine, const SolverOptions& options) {
  Simulation simulation(problem, machine, options);
  return run(simulation, problem, machine.communicator, {});
}

Outcome run(Simulation& simulation, const Case& problem, const Communicator& communicator,
            const std::vector<Index>& stretches) {
  Outcome outcome{.diagnostics = simulation.measure().diagnostics};
  outcome.probes.resize(problem.program.probes.size());
  simulation.on_samples = [&](const std::vector<ProbeRows>& rows) {
    for (std::size_t k = 0; k < rows.size(); ++k)
      std::ranges::copy(rows[k].values, std::back_inserter(outcome.probes[k]));
  };
  for (const Index steps : stretches) simulation.advance(steps);
  simulation.advance(problem.steps - simulation.step());
  simulation.deliver_samples();
  outcome.depth = simulation.deepest_round();
  for (const Pass& pass : simulation.plan().stepping[outcome.depth - 1].passes) {
    if (!pass.first_stage().is_sparse()) outcome.tiles.push_back(simulation.estimate(pass).tile);
  }
  for (const double value : simulation.measure().diagnostics) outcome.diagnostics.push_back(value);
  for (std::size_t quantity = 0; quantity < problem.program.quantities.size(); ++quantity) {
    outcome.fields.push_back(whole_field(simulation, communicator, problem.program, quantity));
  }
  return outcome;
}

Outcome run_reference(const Case& problem) {
  const SolverOptions options{.backend = BackendKind::Reference, .depth = 1, .threads = 1};
  Machine machine = open_machine(Communicator::self(), options);
  return run(problem, machine, options);
}

std::string first_difference(const Outcome& a, const Outcome& b) {
  for (std::size_t field = 0; field < a.fields.size(); ++field) {
    std::string difference =
        first_difference(fmt::format("field {}", field), a.fields[field], b.fields[field]);
    if (!difference.empty()) return difference;
  }
  for (std::size_t probe = 0; probe < a.probes.size(); ++probe) {
    std::string difference =
        first_difference(fmt::format("probe {}", probe), a.probes[probe], b.probes[probe]);
    if (!difference.empty()) return difference;
  }
  return first_difference("diagnostics", a.diagnostics, b.diagnostics);
}

}  // namespace halocline::test
