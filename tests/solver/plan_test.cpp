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

Plan plan_for_gpu(const Case& problem, int depth, double memory = infinity(), int ranks = 1) {
  const Partition partition = partition_for(problem.program, ranks, {});
  const auto backend =
      make_cuda_backend(problem.program, {.block = partition.largest_block()}, nullptr, nullptr);
  return make_plan(problem, partition, *backend, depth, memory);
}

}  // namespace

TEST_CASE("a field that is updated from itself takes two arrays at any depth") {
  for (const int depth : {0, 1, 5}) CHECK(plan_for_gpu(load(heat), depth).buffers == 2);
  const Case watched = load(heat, {"diagnostics.change=maximum(abs(u - u[t-1]))"});
  CHECK(plan_for_gpu(watched, 5).buffers == 2);
}

TEST_CASE("the halo is the depth times the reach") {
  const Case problem = load(heat, {"model.update=u = u[x-2] + u[y+1]"});
  const Plan plan = plan_for_gpu(problem, 3, infinity(), 4);
  CHECK(plan.depth == 3);
  CHECK(plan.halo == Offset{6, 3, 0});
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
  CHECK(deep.buffers == 4);
  CHECK(squeezed.depth == 1);
  CHECK(squeezed.buffers == 3);
}

}  // namespace halocline::test
