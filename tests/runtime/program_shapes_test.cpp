// Arrays with regions, and scalars that are carried from step to step.
#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"
#include "tests/support/trials.hpp"

namespace halocline::test {
namespace {

/// The field `v` is 0 unless `inside` holds.
std::string with_layer(const std::string& inside) {
  return fmt::format(R"toml([grid]
x = 41
y = 19
z = 7
boundary = {{ z = "periodic", x = "mirror", y = {{ neumann = "t" }} }}
[fields]
u.initial = "random()"
v.initial = "where({0}, 1 + random(), 0)"
[model]
update = """
v = where({0}, 0.5 * v[x-1, z+1] + 0.25 * u[y+2] + 0.1 * v[y-2], 0)
u = 0.5 * u[x+1] + 0.1 * laplace(v) + v + 0.01 * mean(v)
"""
[[sources]]
field = "v"
value = "u"
at = {{ x = 2.5, y = 10.5, z = 3.5 }}
[probes]
across = {{ value = "v[x+1]", at = {{ x = {{ range = [0, 20], count = 31 }}, y = 9, z = 1 }} }}
[time]
steps = 3
[diagnostics]
total = "sum(v * u)"
)toml",
                     inside);
}

Case in_region() { return load(with_layer("1"), {"fields.v.region={ x_min = 9, y_max = 3 }"}); }

constexpr auto scaled =
    "[grid]\nx = 5\ny = 3\n[parameters]\ns = 1\n[fields.u]\ninitial = 1\n[model]\nupdate = 'u = s * u'\n"
    "[time]\nsteps = 4\n[diagnostics]\ns = 's'\n";

/// Each step multiplies `u` by the scalar `s`, and then adds 1 to that.
Case with_carried_scalar() {
  Case problem = load(scaled, {}, false);
  Program& program = problem.program;
  Graph& graph = program.graph;
  const ScalarId carried = program.carried_scalars.emplace_back(program.new_scalar());
  program.scalars[carried.number] = 2;
  const NodeId value = program.diagnostics[0].node = graph.scalar(carried);
  Result product = program.step.stages[0].results[0];
  product.node = graph.substitute(product.node, {{graph.parameter("s", 1), value}});
  program.step.stages = {
      make_stage(graph, StageKind::Store, {product}),
      make_stage(graph, StageKind::Update, {{graph.apply(Op::Add, value, graph.constant(1)), carried}})};
  apply_transforms(program, TransformGroup::Optimising);
  return problem;
}

void check_program_shapes(Trials trials) {
  trials.set_case(in_region(), run_reference(load(with_layer("ix < 9 or iy >= 16"))));
  for (const Offset& split : {Offset{1, 1, 1}, {2, 2, 2}, {5, 1, 1}})
    trials.check(static_cast<int>(volume(split)), {.split = split});
  trials.set_case(with_carried_scalar(),
                  {.fields = {std::vector<double>(15, 2 * 3 * 4 * 5)}, .diagnostics = {2, 6}});
  for (const int ranks : {1, 7}) trials.check(ranks, {});
}

}  // namespace

TEST_CASE("an array with a region takes only that region's memory") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Reference});
  const Case problem = in_region();
  const Simulation simulation(problem, machine, {});
  const Region region = problem.program.named_fields()[1].region;
  CHECK(simulation.plan().buffer_counts.at(region).running == 2);
  // Three whole rows, which are padded, and 12 cells of the others. Two of the planes are halo.
  CHECK(bytes_of(simulation.plan().layout(0, Precision::F64), boxes_of(region, {41, 19, 7})) ==
        8 * (3 * 44 + 16 * 12) * 9);
}

TEST_CASE("a time loop comes back to the same command lists") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Reference});
  const Case problem = load(with_layer("ix < 9"));
  Simulation simulation(problem, machine, {});
  simulation.advance(12);
  const Index written = simulation.command_lists();
  simulation.advance(24);
  CHECK(written > 0);
  CHECK(simulation.command_lists() == written);
}

TEST_CASE("regions and carried scalars hold on the CPU", "[.][ranks]") {
  for (const BackendKind kind : {BackendKind::Reference, BackendKind::Cpu})
    check_program_shapes(Trials(real(kind)));
}

TEST_CASE("regions and carried scalars hold on emulated GPUs", "[.][emulated-ranks]") {
  check_program_shapes(Trials(emulated_machine));
}

TEST_CASE("regions and carried scalars hold on the GPU", "[.][gpu-ranks]") {
  check_program_shapes(Trials(real(BackendKind::Cuda)));
}

TEST_CASE("regions and carried scalars hold through NCCL", "[.][nccl]") {
  check_program_shapes(Trials(real(BackendKind::Cuda, TransportKind::Nccl)));
}

}  // namespace halocline::test
