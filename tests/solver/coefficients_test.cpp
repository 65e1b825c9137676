// What is known of a coefficient saves memory and work, and changes no bit.
#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"
#include "tests/support/trials.hpp"

namespace halocline::test {
namespace {

Case with_coefficient(const std::string& initial, const std::string& update = "u = u + k * laplace(u)") {
  return load(fmt::format(R"toml(parameters.edge = 4
    grid = {{ x = 12, y = 9, z = 20, boundary = {{ constant = 0 }} }}
    fields = {{ u = {{}}, m.initial = "random() < 0.5", k.initial = "{}" }}
    model.update = "{}"
    time.steps = 4)toml",
                          initial, update));
}

VersionId version_of_k(const Case& problem) {
  const Program& program = problem.program;
  return program.fields[program.find_field("k").value_or(FieldId{})].current;
}

Storage storage_of(const std::string& initial) {
  const Case problem = with_coefficient(initial);
  return problem.program.versions[version_of_k(problem)].storage;
}

Plan plan_within(const Case& problem, double memory) {
  const Partition partition = partition_for(problem.program, 1, {});
  return make_plan(problem, partition, *make_reference_backend(problem.program, {12, 9, 20}, 1), 1, memory);
}

/// It has a mask that is read sideways, a sponge, layers, and a dear function of a coefficient.
std::string every_kind(unsigned seed, int dims) {
  Dice dice(seed);
  const auto rule =
      dice.pick<std::string>({"'periodic'", "'reflect'", "{ constant = 1 }", "{ dirichlet = 0.5 }"});
  const auto of_mask =
      rule == "'periodic'" ? rule : dice.pick<std::string>({"'reflect'", "{ constant = 1 }", rule});
  const int width = dice.pick<int>({64, 67, 70});
  return fmt::format(R"toml(precision = "{0}"
    grid = {{ x = {1}, y = 21{2}, boundary = {3} }}
    model.update = """
      flow = where(solid[x+1], u, u[x+1]) + where(solid[{4}-1], u, u[{4}-1]) + 0.01 * solid[x-1, y+1] * u[y+1]
      u = (u * exp(-k * dt) + layers * flow) / (2 + sponge)"""
    time = {{ steps = 5, dt = 0.5 }}
    diagnostics.open = "sum(u * solid[x+1])"
    output.fields = ["u", "solid", "k"]
    probes.a = {{ value = "u + solid", every = 4, at = {{ x = 0.25, y = 3.25{5} }} }}
    [fields]
    u.initial = "random()"
    k.initial = "random()"
    solid = {{ initial = "where(random() < 0.3, 200, random() < 0.5)", boundary = {6} }}
    sponge.initial = "max(4 - ix, 0)^2 / 7 + max(3 - i{4}, i{4} - 15, 0) / 9"
    layers.initial = "0.1 + 0.05 * sin(i{4})")toml",
                     seed % 2 == 0 ? "f32" : "f64", width, dims == 3 ? ", z = 19" : "", rule,
                     axis_names[dims - 1], dims == 3 ? ", z = 9" : "", of_mask);
}

/// Each seed takes one of the kernels, in turn.
void check_kernels(Trials& trials, const std::vector<unsigned>& chosen, int ranks) {
  const std::vector<std::pair<int, std::string>> tiles{
      {3, "planes,cells=4,rows=2,warps=4,chunk=6"},
      {2, "planes,cells=4,warps=1"},
      {3, "staged,cells=2,rows=1,columns=16,bands=6,warps=2,prefetch=2"},
      {2, "sheet,cells=2,rows=2,columns=8,bands=3,warps=1,keep=4"},
      {3, "general"},
      {2, "flat,cells=1,rows=2,warps=4"},
      {2, "staged,cells=1,columns=32,warps=2,chunk=8"}};
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    const auto& [dims, tile] = tiles[seed % tiles.size()];
    std::string text = every_kind(seed, dims);
    // Only the staged kernel could hold the probe.
    text.replace(text.find("every = 4"), 9, "every = 64");
    trials.set_case(text);
    trials.check_tile(ranks, {.depth = tile == "general" ? 1 : 2}, tile);
  }
}

void check_plans(Trials& trials, const std::vector<unsigned>& chosen, int ranks) {
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    trials.set_case(every_kind(seed, 2 + static_cast<int>(seed / 2 % 2)));
    for (const int depth : {1, 3}) trials.check(ranks, {.depth = depth});
  }
}

}  // namespace

TEST_CASE("a coefficient takes a byte only if its formula surely fits one") {
  for (const char* initial : {"x + y > 5", "1 - m", "where(m, 255, 2 * (x < y))", "max(m, x < 3) * 7"})
    CHECK(storage_of(initial).is_mask);
  for (const char* initial :
       {"m - 1", "-m", "0.5 * m", "256 * m", "edge * m", "where(m, x, 1)", "200 * m + 100 * (x < 3)"})
    CHECK(!storage_of(initial).is_mask);
  const Plan plan = plan_within(with_coefficient("1 - m"), infinity());
  CHECK(std::pair(plan.buffers(), plan.masks) == std::pair<Index, Index>(2, 1));
}

TEST_CASE("the planes within a sponge layer are alike") {
  CHECK(storage_of("max(edge - ix, 0) + max(edge - iz, iz - 16, 0)^2").alike == PlaneRun{4, 17});
  CHECK(storage_of("sin(x * y)").alike == PlaneRun{0, 20});
  CHECK(!storage_of("x + z").alike);
  CHECK(!storage_of("m * max(z, 5)").alike);
}

TEST_CASE("a step does not read a coefficient of one coordinate, unless it reads beside the cell") {
  const auto reads_k = [](const Case& problem) { return problem.program.step.reads(version_of_k(problem)); };
  CHECK(!reads_k(with_coefficient("exp(-z)")));
  CHECK(reads_k(with_coefficient("exp(-z)", "u = u + k[z+1] * laplace(u)")));
  CHECK(reads_k(with_coefficient("exp(-z * x)")));
}

TEST_CASE("a dear function of a coefficient is computed once, unless memory is short") {
  const Case problem = with_coefficient("random()", "u = u[x+1] * exp(-k * dt)");
  const auto has_exp = [&](const Plan& plan) {
    return problem.program.graph.uses(plan.stepping[0].passes[0].first_stage().roots(), Op::Exp);
  };
  const Plan roomy = plan_within(problem, infinity());
  const Plan lean = plan_within(problem, roomy.bytes_per_rank - 1);
  CHECK((!has_exp(roomy) && roomy.buffers() == 4));
  CHECK((has_exp(lean) && lean.buffers() == 3));
  // A quotient is quicker than one more array.
  CHECK(!with_coefficient("random()", "u = k * u[x+1] + u * (1 / k)").program.unhoisted);
}

TEST_CASE("CPU code gives the same bits with every kind of coefficient", "[.][threads]") {
  Trials trials(real(BackendKind::Cpu, TransportKind::Mpi, 3));
  check_plans(trials, seeds(4, 40), 1);
}

TEST_CASE("ranks give the same bits with every kind of coefficient", "[.][ranks]") {
  Trials trials(real(BackendKind::Cpu));
  check_plans(trials, seeds(4, 20), 6);
}

TEST_CASE("each kernel reads every kind of coefficient on the emulated GPU", "[.][emulated]") {
  Trials trials(emulated_machine);
  check_kernels(trials, seeds(5, 70), 1);
}

TEST_CASE("each kernel reads every kind of coefficient on a GPU", "[.][gpu][gpu-coefficients]") {
  Trials trials(real(BackendKind::Cuda));
  check_kernels(trials, seeds(14, 70), 1);
  check_plans(trials, seeds(2, 20), 1);
}

TEST_CASE("ranks that share a GPU exchange the halos of masks", "[.][gpu-ranks][gpu-coefficients]") {
  Trials trials(real(BackendKind::Cuda));
  check_kernels(trials, seeds(7, 28), 4);
}

}  // namespace halocline::test
