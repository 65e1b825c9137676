// tests/cli/test_solve.py holds solutions against SciPy's. These compare the back ends, and the rank counts.
#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"
#include "tests/support/trials.hpp"

namespace halocline::test {
namespace {

/// Sizes that are odd, prime and uneven part the pairs of cells at many seams, on many levels.
std::string random_solve(unsigned seed, int longest) {
  Dice dice(seed);
  const int dims = 1 + static_cast<int>(seed % 3);
  std::string axes;
  std::string rules;
  for (int axis = 0; axis < dims; ++axis) {
    const int most = longest * std::array{40, 3, 1}[dims - 1];
    axes += fmt::format("{} = {{ {} = {}, spacing = {} }}\n", axis_names[axis],
                        dice.one_in(3) ? "points" : "cells",
                        dice.one_in(8) ? dice.between(1, 4) : dice.between(most / 2, most),
                        dice.pick<double>({1, 1, 0.7, 5}));
    const Names kinds{"{ dirichlet = \"sin(x + t)\" }", "{ neumann = 0 }", "{ neumann = 0.1 }",
                      "{ constant = 1 }", "\"reflect\""};
    rules += dice.one_in(3) ? fmt::format("{} = \"periodic\"\n", axis_names[axis])
                            : fmt::format("{0}_min = {1}\n{0}_max = {2}\n", axis_names[axis],
                                          dice.pick(kinds), dice.pick(kinds));
  }
  const Names models{
      "solve u: laplace(u) = f + t", "old = u\nsolve u: u - 30 * dt * div_grad(k, u) = old + f",
      "old = u\nsolve u: u + diff(u, x) / 8 - (1 + old^2) * laplace(u) = f",
      "repeat 3 until maximum(abs(u)) > 50\nold = u\nsolve u: 2 * u - laplace(u) = old + f\nend"};
  return fmt::format(R"toml(precision = "{}"
    [grid]
    {}[grid.boundary]
    {}[fields]
    f.initial = "random() - 0.4"
    k.initial = "where(random() < 0.2, 0, 1 + 9 * random())"
    u = {{ initial = "random()", solver.tolerance = 1e-4 }}
    [model]
    update = """{}"""
    [time]
    dt = {}
    steps = 3
    [diagnostics]
    work = "iterations(u)"
    left = "residual(u)"
    )toml",
                     dice.one_in(3) ? "f32" : "f64", axes, rules, models[seed % models.size()],
                     dice.one_in(2) ? "0.5" : "{ adapt = \"1 / (1 + mean(abs(u)))\", every = 2 }");
}

/// Good conductors that lie apart in a poor one, for which a solve goes on with aggregates. Its second step
/// begins with them, unless the operator changes. A drift makes some not symmetric.
std::string random_mixture(unsigned seed) {
  Dice dice(seed);
  const int dims = 2 + static_cast<int>(seed % 2);
  std::string axes;
  for (int axis = 0; axis < dims; ++axis) {
    axes += fmt::format(
        "{} = {{ {} = {}, spacing = {} }}\n", axis_names[axis], dice.one_in(3) ? "points" : "cells",
        dims == 2 ? dice.between(70, 130) : dice.between(17, 41), dice.pick<double>({1, 1, 3}));
    axes += fmt::format("boundary.{} = {}\n", axis_names[axis],
                        dice.pick<std::string>({"'periodic'", "{ neumann = 0 }", "{ dirichlet = 0 }"}));
  }
  return fmt::format(R"toml(
    [grid]
    {}[fields]
    k.initial = "where(random() < 0.1, 0, where(random() < {}, 1e6, 1))"
    u.initial = 0
    [model]
    update = "solve u: div_grad(k, u){} - {} * u = (k > 0) * sin(x * (1 + step) + y)"
    [time]
    steps = 2
    [diagnostics]
    work = "iterations(u)"
    left = "residual(u)"
    )toml",
                     axes, dims == 2 ? 0.4 : 0.22, seed % 3 == 1 ? " - upwind(0.1, u, x)" : "",
                     seed % 4 < 2 ? "0.001" : "0.001 * (1 + step)");
}

/// Its boundary values and sources go by the time, and it lands on outputs within its runs of steps.
constexpr auto adaptive_case = R"toml(
  parameters.courant = "dt / dx"
  grid = { x = 70, y = 33, boundary = { x = "periodic", y = { dirichlet = "0.2 * sin(t)" } } }
  fields.u.initial = "random()"
  model.equations = "d/dt u = 0.2 * laplace(u) - courant / dt * upwind(u, u, x) + 0.01 * cos(t)"
  model.integrator = "heun"
  sources = [{ field = "u", at = { x = 20.3, y = 9.1 }, value = "dt * sin(t)" }]
  probes.one = { value = "u + t", at = { x = 22, y = 10 } }
  time = { dt = { adapt = "min(0.3 / maximum(abs(u)), 1.2 * dt)", every = 5, max = 0.6 }, steps = 23 }
  diagnostics = { total = "sum(u)", now = "t", length = "dt" }
  output.diagnostics_every = { time = 2.5 })toml";

constexpr auto nested_loops = R"toml(
  grid = { x = 41, y = 37, boundary = { dirichlet = "0.1 * t" } }
  fields = { u.initial = "random()", v.initial = "random()", w.initial = 0 }
  model.update = """
    start = u
    gain = 1
    repeat 4
      before = v
      repeat 9 until maximum(abs(v - u)) < 0.05
        v = (v + u + 0.2 * laplace(v)) / 2
      end
      u, w = u + 0.1 * gain * laplace(v) + 0.01 * start, before - v
      gain = gain / 2 + mean(w)
    end
    v = v + before[x-1] * gain"""
  time.steps = 5)toml";

void check_solves(Trials& trials, const std::vector<unsigned>& chosen, int longest,
                  const std::vector<int>& rank_counts) {
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    trials.set_case(random_solve(seed, longest));
    for (const int ranks : rank_counts) trials.check(ranks, {});
  }
}

void check_mixtures(Trials& trials, const std::vector<unsigned>& chosen,
                    const std::vector<int>& rank_counts) {
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    trials.set_case(random_mixture(seed));
    for (const int ranks : rank_counts) trials.check(ranks, {});
  }
}

void check_loops_and_clock(Trials& trials, int ranks) {
  trials.set_case(nested_loops);
  trials.check(ranks, {});
  trials.set_case(adaptive_case);
  for (const int depth : {1, 3}) trials.check(ranks, {.depth = depth});
}

Outcome outcome_of(const std::string& model, const Names& overrides = {}) {
  return run_reference(load(fmt::format(R"toml(
    grid = {{ x = 13, y = 9, boundary = {{ dirichlet = "sin(x + t)" }} }}
    fields = {{ u.initial = "random()", v.initial = "random()" }}
    model.update = """{}"""
    time.steps = 2)toml",
                                        model),
                            overrides));
}

}  // namespace

TEST_CASE("repeat gives the bits of its rounds written out") {
  const std::string body =
      "a, b = b, a + mean(u)\nold = u\nu = u + 0.1 * a * laplace(v) / b\nv = old + v[y+1] / 2\n";
  const std::string before = "a, b = 1, 2\n";
  const std::string after = "v = v + old[x+1] + a + b";
  CHECK(first_difference(outcome_of(before + "repeat 4\n" + body + "end\n" + after),
                         outcome_of(before + body + body + body + body + after))
            .empty());
  CHECK(first_difference(outcome_of(before + "repeat 2\nrepeat 2:\n" + body + "end\nend\n" + after),
                         outcome_of(before + body + body + body + body + after))
            .empty());
}

TEST_CASE("until is tested after each round") {
  const auto rounds = [](const std::string& loop) {
    return outcome_of("n = 0\n" + loop + "\nn = n + 1\nend\nu = n").fields[0][20];
  };
  CHECK(rounds("repeat 10 until n >= 3") == 3);
  CHECK(rounds("repeat 10 until 1") == 1);
  CHECK(rounds("repeat 10 until n < 0") == 10);
}

TEST_CASE("the words of loops and solves stay free for a case's own names") {
  const Outcome named = outcome_of(
      "solve, repeat = u, 2\nend = solve * repeat\nresidual = end\nuntil = 1\n"
      "repeat until until until\nu = residual\nend");
  CHECK(first_difference(named, outcome_of("u = u * 2")).empty());
}

TEST_CASE("an adaptive run has the same bits wherever it pauses") {
  const Case problem = load(adaptive_case);
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Reference});
  Simulation simulation(problem, machine, {});
  CHECK(first_difference(run(simulation, problem, machine.communicator, {1, 2, 4, 1, 7}),
                         run_reference(problem))
            .empty());
}

TEST_CASE("the mixtures that back ends are compared on do need aggregates", "[.][threads][solve]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Reference});
  for (const unsigned seed : {0, 1}) {
    const Case problem = load(random_mixture(seed));
    Simulation simulation(problem, machine, {});
    run(simulation, problem, machine.communicator, {1});
    CHECK(simulation.state_scalars().at("aggregates.u") == 1);
  }
}

TEST_CASE("CPU code solves with the same bits", "[.][threads][solve]") {
  Trials trials(real(BackendKind::Cpu, TransportKind::Mpi, 3));
  check_solves(trials, seeds(4, 48), 30, {1});
  check_mixtures(trials, seeds(1, 12), {1});
  check_loops_and_clock(trials, 1);
}

TEST_CASE("any number of ranks solves with the same bits", "[.][ranks][solve-ranks]") {
  Trials trials(real(BackendKind::Reference));
  check_solves(trials, seeds(6, 60), 23, {2, 7, 8});
  check_mixtures(trials, seeds(2, 40), {3, 8});
  check_loops_and_clock(trials, 6);
  // Large enough that its second level is shared too.
  trials.set_case(
      R"toml(grid = { x = 67, y = 71, z = 69, boundary = { z = { dirichlet = 0 }, default = "periodic" } }
    fields.u.solver.tolerance = 0.01
    model.update = 'solve u: laplace(u) = random()')toml");
  for (const int ranks : {5, 8}) trials.check(ranks, {});
}

TEST_CASE("the emulated GPU solves with the same bits", "[.][emulated][solve]") {
  Trials trials(emulated_machine);
  check_solves(trials, seeds(1, 12), 30, {1});
  check_mixtures(trials, seeds(1, 4), {1});
  check_loops_and_clock(trials, 1);
}

TEST_CASE("emulated GPUs pack the nodes of aggregates for each other", "[.][emulated-ranks]") {
  Trials trials(emulated_machine);
  check_mixtures(trials, seeds(1, 4), {3});
}

TEST_CASE("a GPU solves with the same bits", "[.][gpu][gpu-solve]") {
  Trials trials(real(BackendKind::Cuda));
  check_solves(trials, seeds(4, 36), 40, {1});
  check_mixtures(trials, seeds(4, 12), {1});
  check_loops_and_clock(trials, 1);
}

TEST_CASE("ranks solve with the same bits through NCCL", "[.][nccl][nccl-solve]") {
  Trials trials(real(BackendKind::Cuda, TransportKind::Nccl));
  check_solves(trials, seeds(2, 12), 30, {3});
  check_mixtures(trials, seeds(2, 4), {3});
  check_loops_and_clock(trials, 2);
}

}  // namespace halocline::test
