// Short steps are recorded once and replayed, and still see the right time and the right rows of samples.
#include <fmt/format.h>

#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"

namespace halocline::test {
namespace {

/// The step's number goes into a rule, a source, noise and a probe. Only a closing step leaves `w`.
std::string ticking(const std::string& extra, int every) {
  return fmt::format(R"toml(
    grid = {{ x = 24, y = 6, boundary = {{ x = {{ dirichlet = "sin(t)" }}, y = "periodic" }} }}
    fields = {{ u.initial = "random()", w = {{}} }}
    model.update = "u = 0.5 * u + 0.1 * laplace(u) + 0.01 * random() {}\nw = 2 * u"
    time = {{ steps = 3000, dt = 0.25 }}
    sources = [{{ field = "u", value = "cos(t)", at = {{ x = 5.25, y = 2 }} }}]
    probes.often = {{ value = "u + t", every = 3, at = {{ x = 7, y = 3 }} }}
    probes.closed = {{ value = "w", every = {}, at = {{ x = 9, y = 1 }} }})toml",
                     extra, every);
}

/// In stretches of several lengths, some of which end where the fields are looked at.
void check_replays(Machine& machine, const std::string& text, int depth) {
  const Case problem = load(text);
  Simulation simulation(problem, machine, {.depth = depth});
  const Outcome outcome = run(simulation, problem, machine.communicator, {200, 40, 40, 40, 1, 7, 40, 40, 40});
  CHECK(simulation.replays() >= 3);
  if (!machine.communicator.is_root()) return;
  CHECK(first_difference(outcome, run_reference(problem)) == "");  // NOLINT(readability-container-size-empty)
}

}  // namespace

TEST_CASE("replayed steps give the same bits on the emulated GPU", "[.][emulated]") {
  Machine machine = emulated_machine(Communicator::self());
  check_replays(machine, ticking("", 100), 2);
  check_replays(machine, ticking("- 0.001 * sum(u)", 8), 1);
}

TEST_CASE("replayed steps give the same bits on a GPU", "[.][gpu][gpu-replay]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cuda});
  for (const int every : {8, 100}) {
    for (const int depth : {1, 2}) check_replays(machine, ticking("", every), depth);
    check_replays(machine, ticking("- 0.001 * sum(u)", every), 1);
  }
}

TEST_CASE("replayed exchanges give the same bits through NCCL", "[.][nccl][nccl-replay]") {
  const Communicator world = Communicator::world();
  for (const int ranks : {1, 2}) {
    const Communicator group = world.split(world.rank() < ranks ? 0 : 1);
    if (world.rank() < ranks) {
      Machine machine = open_machine(group, {.backend = BackendKind::Cuda, .transport = TransportKind::Nccl});
      check_replays(machine, ticking("", 100), 2);
      check_replays(machine, ticking("- 0.001 * sum(u)", 8), 1);
    }
    world.agree_asleep([] {});
  }
}

}  // namespace halocline::test
