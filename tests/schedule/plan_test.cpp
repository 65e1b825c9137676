#include "kernels/cpu/tile_plan.hpp"
#include "schedule/traffic.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace halocline::test {
namespace {

constexpr auto heat = R"toml([grid]
x = 4096
y = 4096
boundary = "reflect"
[fields.u]
[model]
update = "u = u + 0.1 * laplace(u)"
[time]
steps = 1000
)toml";

Plan plan_for_gpu(const Case& problem, int depth, double memory = infinity(), int ranks = 1,
                  const Network& network = {}) {
  const Partition partition = partition_for(problem.program, ranks, {}, network);
  const auto backend =
      make_cuda_backend(problem.program, {.subdomain = partition.largest_subdomain()}, nullptr, nullptr);
  return make_plan(problem, partition, *backend, depth, memory, network);
}

}  // namespace

TEST_CASE("a field that is updated from itself takes two arrays at any depth") {
  for (const int depth : {0, 1, 5}) CHECK(plan_for_gpu(load(heat), depth).buffers() == 2);
  const Case watched = load(heat, {"diagnostics.change=maximum(abs(u - u[t-1]))"});
  CHECK(plan_for_gpu(watched, 5).buffers() == 2);
}

TEST_CASE("a CPU's tile outgrows a core's cache only where the next one is quick") {
  const Case problem = load(heat, {"grid.x=384", "grid.y=384", "grid.z=384"});
  const Pass pass = fused_steps(problem.program, 6).passes[0];
  const auto tiles = [&](CoreCache cache) {
    return plan_cpu_tiles(problem.program, pass, {.subdomain = {384, 384, 384}, .cache = cache});
  };
  for (const Index bytes : {1280 << 10, 2048 << 10}) {
    CHECK(tiles({bytes, false}).scratch_bytes < bytes);
    CHECK(tiles({bytes, true}).scratch_bytes > bytes);
  }
}

TEST_CASE("a CPU's tiles are lowered, and not cut short, to share them among the threads") {
  const Case problem = load(heat, {"grid.x=128", "grid.y=128", "grid.z=128"});
  CpuTilePlan plan = plan_cpu_tiles(problem.program, fused_steps(problem.program, 3).passes[0],
                                    {.subdomain = {128, 128, 128}, .threads = 16});
  plan.tile[1] = 13;
  const std::vector<Box> parts = cut_into_tiles(plan, problem.program.grid.domain.box(), 16);
  REQUIRE(parts.size() == 16);
  CHECK(parts[0].size() == Offset{128, 8, 128});
}

TEST_CASE("the halo is the depth times the extent, in which reflect makes u[x-2] read one cell above") {
  const Case problem = load(heat, {"model.update=u = u[x-2] + u[y+1]"});
  const Plan plan = plan_for_gpu(problem, 3, infinity(), 4);
  CHECK(plan.depth == 3);
  CHECK(plan.halo == Extent{{6, 0, 0}, {3, 3, 0}});
}

TEST_CASE("time blocking is chosen unasked, but never past an output") {
  CHECK(plan_for_gpu(load(heat), 0).depth > 2);
  CHECK(plan_for_gpu(load(heat, {"output.snapshot_every=2"}), 0).depth == 2);
  CHECK(plan_for_gpu(load(heat, {"output.diagnostics_every=1"}), 0).depth > 2);
  CHECK(plan_for_gpu(load(heat, {"output.diagnostics_every=1", "diagnostics.total=sum(u)"}), 0).depth == 1);
}

TEST_CASE("depth is lowered to fit the memory") {
  const Case wave = load(heat, {"model.update=u = 2*u - u[t-1] + 0.1 * laplace(u)"});
  const Plan deep = plan_for_gpu(wave, 4);
  const Plan squeezed = plan_for_gpu(wave, 4, deep.bytes_per_rank - 1);
  CHECK(deep.depth == 4);
  CHECK(deep.buffers() == 4);
  CHECK(squeezed.depth == 1);
  CHECK(plan_for_gpu(wave, 4, 0).buffers() == 2);
}

TEST_CASE("when memory is short, waves are updated in place") {
  for (const auto& [name, most] : {std::pair{"elastic", 13}, std::pair{"yee", 8}}) {
    const Case problem =
        load(read_case_file(fs::path(HALOCLINE_SOURCE_DIR) / "bench" / (std::string(name) + ".toml")));
    CHECK(plan_for_gpu(problem, 0, 0).buffers() <= most);
  }
}

TEST_CASE("a periodic axis that one rank holds has no halo") {
  const Case problem = load(read_case_file(fs::path(HALOCLINE_SOURCE_DIR) / "bench" / "turbulence.toml"));
  CHECK(plan_for_gpu(problem, 0).halo == Extent{});
  CHECK(plan_for_gpu(problem, 0, infinity(), 2).halo.reach() == Offset{0, 0, 3});
}

TEST_CASE("a dear term of one coordinate becomes a table, which its shifted copies share") {
  const Case problem = load(heat, {"model.update=a = exp(-x / 9)\nu = a * u + a[x+1] * u[x+1] * y"});
  const Stage& stage = problem.program.step.stages.at(0);
  CHECK_FALSE(problem.program.graph.uses(stage.roots(), Op::Exp));
  CHECK(problem.program.graph.uses(stage.roots(), Op::Profile));
  CHECK(std::ssize(problem.program.scalars) < 2 * problem.program.grid.domain.size[0]);
}

TEST_CASE(
    "statements that read the same arrays share a stage, and a field that no step reads is not stored") {
  const Case problem = load(heat, {"fields.v={}", "fields.w={}",
                                   "model.update=lap = laplace(u)\nw = lap\nv = v + lap\nu = u + 0.1 * w"});
  REQUIRE(problem.program.step.stages.size() == 1);
  CHECK(problem.program.step.stages[0].results.size() == 2);
  CHECK(problem.program.closing_step.value_or(Sequence{}).carries.size() == 3);
}

TEST_CASE("a step is cut into passes where one kernel would run out of registers") {
  const Case problem = load(heat, {"grid={x = 256, y = 256, z = 256, boundary = 'reflect'}",
                                   "model.equations=d/dt u = laplace(u)", "time.dt=0.01"});
  const auto passes = [](const Case& one) { return plan_for_gpu(one, 1).stepping[0].passes.size(); };
  CHECK(passes(load(heat, {"model.equations=d/dt u = laplace(u)", "time.dt=0.01"})) == 1);
  CHECK(passes(load(problem.text, {"model.order=8"})) == 2);
}

TEST_CASE("only the halos that are read are exchanged") {
  const Plan plan = plan_for_gpu(
      load(heat, {"fields.v={}", "fields.k.initial=x * y", "model.update=u, v = k * v[y+2], u[x-1]"}), 1,
      infinity(), 4);
  const Pass& pass = plan.stepping[0].passes[0];
  std::vector<Extent> halos;
  halos.reserve(pass.inputs.size());
  for (const ValueId input : pass.inputs) halos.push_back(pass.values[input].halo);
  CHECK(halos == std::vector<Extent>{{{1, 0, 0}, {}}, {}, {{0, 1, 0}, {0, 2, 0}}});
}

TEST_CASE("a star needs the faces of its halo, two steps of it the edges, and three the corners") {
  const Case problem = load(heat, {"grid={x=60, y=60, z=60, boundary='periodic'}"});
  const Partition partition = partition_for(problem.program, 27, {});
  for (const auto& [steps, messages] : {std::pair{1, 6}, {2, 18}, {3, 26}})
    CHECK(traffic_of(problem.program, partition, {}, fused_steps(problem.program, steps).passes[0], {})
              .near.messages == messages);
}

TEST_CASE("the links choose the depth, and whether the interior hides them") {
  const auto plan_with = [](const std::string& size, Link link, int ranks = 8) {
    const Case problem =
        load(heat, {"grid={x=" + size + ", y=" + size + ", z=" + size + ", boundary='periodic'}"});
    const Network network{
        .near = link, .far = link, .is_asynchronous = true, .carries_own_halos = ranks == 1};
    return plan_for_gpu(problem, 0, infinity(), ranks, network);
  };
  const Plan small = plan_with("128", {1e-6, 1e11});
  CHECK(plan_with("128", {1e-3, 1e11}).depth > small.depth);
  CHECK(plan_with("128", {1e-6, 1e8}).depth == 1);
  CHECK(!small.stepping.back().hides_exchange[0]);
  CHECK(plan_with("1280", {1e-5, 2.5e10}).stepping.back().hides_exchange[0]);
  // An H100 that sends these halos to itself is a fifth slower if it overlaps.
  CHECK(!plan_with("512", {1e-5, 5e11}, 1).stepping.back().hides_exchange[0]);
}

TEST_CASE("fields that only initial values use are freed") {
  const Case problem = load(heat, {"fields.a.initial=x[x+1]", "fields.b.initial=y", "fields.c.initial=t",
                                   "fields.u.initial=a[x+1] + b[x+1] + c[x+1]"});
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Reference});
  const Case small = load(problem.text, {"grid.x=64", "grid.y=64"});
  const Simulation simulation(small, machine, {});
  CHECK(simulation.plan().buffers() == 4);
  CHECK(simulation.device_bytes() == 2 * 64 * 64 * 8);
}

TEST_CASE("sources and probes go with a deep pass, but a reduction limits the depth to 1") {
  const Plan probed = plan_for_gpu(load(heat, {"probes.p={value = 'u', at = {x = 1, y = 1}, every = 3}"}), 8);
  CHECK(probed.depth == 8);
  CHECK(probed.probes_in_kernels.size() == 1);
  CHECK(plan_for_gpu(load(heat, {"sources=[{field = 'u', value = 1, at = {x = 1, y = 1}}]"}), 8).depth == 8);
  CHECK(plan_for_gpu(load(heat, {"model.update=u = u - mean(u)"}), 8).depth == 1);
}

}  // namespace halocline::test
