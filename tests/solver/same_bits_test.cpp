// The promise: every back end, rank count and depth gives the reference evaluator's bits.
#include <fmt/format.h>

#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"
#include "tests/support/trials.hpp"

namespace halocline::test {
namespace {

/// A GPU may refuse to block a random case, so the other checks here say how deep it must go.
void check_random_cases(Trials& trials, const std::vector<unsigned>& chosen,
                        const std::vector<int>& rank_counts, int most_depth) {
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    const Outcome& expected = trials.set_case(random_case(seed));
    CHECK(std::ranges::all_of(expected.diagnostics, [](double value) { return std::isfinite(value); }));
    for (const int ranks : rank_counts) trials.check_every_depth(ranks, most_depth, {}, 1);
  }
}

std::string one_field(const std::string& grid, const std::string& initial, const std::string& update,
                      int steps) {
  return fmt::format(
      "[grid]\n{}\n[fields.u]\ninitial = \"{}\"\n[model]\nupdate = \"u = {}\"\n[time]\nsteps = "
      "{}\n[diagnostics]\ntotal = \"sum(u)\"\n",
      grid, initial, update, steps);
}

void check_awkward_cases(Trials& trials, int most_depth) {
  const std::string star = "0.3 * u + 0.1 * u[x-1] + 0.2 * u[x+1] + 0.15 * u[y-1] + 0.25 * u[y+1]";
  INFO("two ranks that are each other's neighbour on both sides; 7 steps, which no depth divides");
  trials.set_case(one_field("x = 13\ny = 11\nboundary = \"periodic\"", "random()", star, 7));
  trials.check_every_depth(2, most_depth, {.split = {2, 1}});
  trials.check_every_depth(2, most_depth, {.split = {1, 2}});

  INFO("an impulse that leaves the corner of one subdomain for the subdomain diagonally across, and wraps");
  const Outcome& moved = trials.set_case(
      one_field("x = 8\ny = 8\nboundary = \"periodic\"", "ix == 3 and iy == 3", "u[x-1, y-1]", 7));
  if (trials.has_outcomes()) {
    CHECK(moved.fields[0][2 * 8 + 2] == 1);
    CHECK(moved.diagnostics.back() == 1);
  }
  trials.check_every_depth(4, most_depth, {.split = {2, 2}});

  INFO("a reach longer than the subdomains");
  for (const char* rule : {"\"periodic\"", "\"reflect\"", "{ dirichlet = \"x - y + t\" }"}) {
    trials.set_case(one_field(fmt::format("x = 10\ny = 10\nboundary = {}", rule), "random()",
                              "0.3 * u[x-4] + 0.2 * u[y+4] + 0.25 * u[x+4, y-4] + 0.25 * u[x-3, y+1]", 5));
    trials.check_every_depth(9, std::min(most_depth, 3), {.split = {3, 3}});
  }

  INFO("a coefficient whose boundary rule moves on with time, within a pass too");
  trials.set_case(one_field("x = 9\ny = 11\nboundary = { dirichlet = 't' }", "0", "u + k[x-1] + k[y+1]", 7) +
                  "[fields.k]\nboundary = { dirichlet = 't' }\n");
  trials.check_every_depth(2, most_depth);

  INFO("a field that is made from no other, and then read at an offset");
  trials.set_case(one_field("x = 301\ny = 11\nboundary = 'mirror'", "0",
                            "random()\\nv = v + u[x-1, y+2] * u[x+3, y-1]", 7) +
                  "[fields.v]\n");
  trials.check_every_depth(2, most_depth);

  INFO("probes of a linear field on every seam and wall, sources on corners, and a reduction in the step");
  const Outcome& probed = trials.set_case(R"toml([grid]
x = { cells = 11, range = [0, 1] }
y = { points = 12, range = [0, 1] }
boundary = { dirichlet = "1 + 2 * x - 3 * y" }
[fields]
line = { initial = "1 + 2 * x - 3 * y", boundary = { dirichlet = "1 + 2 * x - 3 * y" } }
u = {}
[model]
update = "u = 0.5 * u[x-1, y+1] + mean(u) / (1 + maximum(abs(u)))"
[[sources]]
field = "u"
at = { x = { range = [0, 1], count = 12 }, y = { range = [0, 1], count = 23 } }
value = "0.1 * u[x+1] + t"
[probes]
line = { value = "line", at = { x = { range = [0, 1], count = 23 }, y = { range = [0, 1], count = 23 } }, every = 9 }
slope = { value = "diff(u, x) + diff(u, y)", at = { x = { range = [0, 1], count = 12 }, y = [0, 0.5, 1] } }
[time]
steps = 3
)toml");
  for (int point = 0; point < 23 * 23 && trials.has_outcomes(); ++point) {
    const auto [row, column] = std::div(point, 23);
    REQUIRE(std::abs(probed.probes[0][point] - (1 + (2.0 * column - 3.0 * row) / 22)) < 2e-15);
  }
  for (const Offset& split : {Offset{1, 1}, {3, 3}, {8, 1}, {1, 7}})
    trials.check(static_cast<int>(split[0] * split[1]), {.split = split});

  INFO("a coefficient whose boundary rule moves on with each stage");
  trials.set_case(
      "[grid]\nx = 9\ny = 11\nboundary = { dirichlet = 't^2' }\n[fields]\nu = {}\n"
      "k.boundary = { dirichlet = 't^2' }\n[model]\nequations "
      "= 'd/dt u = k[x-1] + "
      "k[y+1] - u[x+1]'\n[time]\ndt = 0.1\nsteps = 3\n");
  trials.check_every_depth(2, 2);

  INFO("more ranks than cells");
  trials.set_case(
      one_field("x = 2\ny = 3\nboundary = { x = \"periodic\", y = \"mirror\" }", "random()", star, 7));
  trials.check_every_depth(8, most_depth);
  trials.set_case(one_field("x = 3\nboundary = \"reflect\"", "random()", "0.5 * u[x-5] + 0.5 * u[x+2]", 7));
  trials.check_every_depth(7, most_depth, {}, 1);

  INFO("subdomains that have an interior, which runs while their halos travel");
  trials.set_case(one_field("x = 701\ny = 47\nboundary = { x = \"periodic\", y = { neumann = 1 } }",
                            "random()", star, 7));
  trials.check_every_depth(4, std::min(most_depth, 3), {.split = {2, 2}});
  trials.set_case(one_field("x = 67\ny = 151\nz = 19\nboundary = { z = \"periodic\", default = \"mirror\" }",
                            "random()", "u + 0.1 * laplace(u) + 0.01 * u[x+1, y-1, z+1]", 3));
  trials.check_every_depth(4, 2, {.split = {1, 2, 2}});

  INFO("subdomains whose interior has whole tiles and chunks");
  trials.set_case(one_field("x = 601\ny = 61\nboundary = 'periodic'", "random()", star, 5));
  trials.check_tile(4, {.split = {2, 2}, .depth = 2}, "planes,cells=1,chunk=4");
  trials.set_case(
      one_field("x = 131\ny = 83\nz = 21\nboundary = 'reflect'", "random()", "u + 0.1 * laplace(u)", 3));
  trials.check_tile(4, {.split = {1, 2, 2}, .depth = 2}, "planes,cells=1,rows=3,warps=4,chunk=3");

  INFO("reads on one side only, and steps whose two halves read opposite ways");
  for (const char* rule :
       {"'periodic'", "'reflect'", "{ x_min = 'mirror', y_max = 'mirror', default = { constant = 1 } }"}) {
    trials.set_case(
        one_field(fmt::format("x = 301\ny = 13\nboundary = {}", rule), "random()",
                  "0.5 * u[x-2, y+1] + 0.4 * v[x-1] + 0.1 * v[y+3]\\nv = v + 0.1 * (u[x+1] - u[y-1])", 5) +
        "[fields.v]\n");
    trials.check_every_depth(6, std::min(most_depth, 2), {.split = {1, 6}});
  }
}

/// Too many reads for the blocked skeleton, and a second field whose halo is too wide for shared memory.
std::string wide_stencils() {
  std::string update = "0.1 * (sin(v[x+40]) - v[y-33] * v[z+21, x-2])";
  for (const Box& cell : tiles({{-3, -3, -3}, {4, 4, 4}}, {1, 1, 1})) {
    update += fmt::format(" + u[x{:+}, y{:+}, z{:+}] / 512 * 1.1", cell.lo[0], cell.lo[1], cell.lo[2]);
  }
  return one_field("x = 101\ny = 37\nz = 23\nboundary = { x = { neumann = 'z * t' }, default = 'mirror' }",
                   "random()", update, 3) +
         "[fields.v]\ninitial = 'random()'\n";
}

/// A sum that is long enough for a stage of its own, in the step, in a diagnostic and in an output.
std::string long_convolution() {
  return one_field("x = 43\ny = 31\nboundary = { x = 'periodic', y = { neumann = 't' } }", "random()",
                   "0.5 * u + 0.25 * convolve(u, K)[y+1] + 0.25 * correlate(k, K)", 3) +
         "blurred = 'sum(convolve(u, K)^2)'\n[fields.k]\ninitial = 'x * y'\n[kernels]\nK.gaussian = [1, "
         "1.5]\n"
         "[derived]\nsharp = 'u - convolve(u, K)'\n[output]\nfields = ['sharp', 'u']\n";
}

/// A box, whose partial results are worth carrying, between faces of each kind.
void check_boxes(Trials& trials, int depth) {
  for (const int dims : {2, 3}) {
    std::string update = "0.01 * y * random()";
    for (const Box& cell : tiles({{-1, -1, 2 - dims}, {2, 2, dims - 1}}, {1, 1, 1})) {
      const auto [x, y, z] = std::array{cell.lo[0], cell.lo[1], cell.lo[2]};
      update += fmt::format(" + 0.0{} * u[x{:+}, y{:+}{}]", 23 + x + 3 * y + 9 * z, x, y,
                            dims == 3 ? fmt::format(", z{:+}", z) : "");
    }
    const std::string grid =
        dims == 2 ? "x = 301\ny = 45" : "x = { points = 131 }\ny = 59\nz = { points = 14 }";
    for (const char* rule : {"'periodic'", "{ neumann = 'x * y + t' }", "{ dirichlet = 'y - t' }"}) {
      trials.set_case(one_field(fmt::format("{}\nboundary = {}", grid, rule), "random()", update, depth));
      trials.check_tile(1, {.depth = dims == 2 ? depth : 2}, "partials,warps=8");
    }
  }
}

/// Segments that hand on one field, two levels of one, or two fields, with and without a coefficient.
void check_warp_pipelines(Trials& trials, int depth) {
  for (const char* update :
       {"u + 0.1 * laplace(u)", "2 * u - u[t-1] + 0.1 * k[y+1] * laplace(u)",
        "0.5 * u[x+1] + 0.25 * k[y-2] + 0.1 * k[y+1]\\nk = 0.5 * k + 0.1 * u[y+1] * random()"}) {
    trials.set_case(one_field("x = 1201\ny = 97\nboundary = { x = 'mirror', y = { neumann = 'x * t' } }",
                              "random()", update, depth + 3) +
                    "[fields.k]\ninitial = 'random()'\nboundary = 'reflect'\n");
    for (const char* shape : {"planes,cells=8,warps=4", "partials,cells=2,warps=2,prefetch=2,chunk=33"})
      trials.check_tile(1, {.depth = depth}, shape);
  }
}

/// The last cluster is cut short in each way, and rows from two bands away go between blocks.
void check_clusters(Trials& trials, int ranks, const std::vector<unsigned>& chosen) {
  for (const unsigned seed : chosen) {
    Dice dice(seed);
    const auto rule = dice.pick<std::string>({"'periodic'", "'reflect'", "{ dirichlet = 'y - t' }"});
    const std::string grid =
        fmt::format("x = 67\ny = {}\nz = 13\nboundary = {}", ranks * dice.between(20, 50), rule);
    trials.set_case(
        one_field(grid, "random()",
                  seed % 2 == 0 ? "u + 0.1 * laplace(u)" : "0.3 * (u[y+2] + u[y-1] + u[x+1, z+1])", 5));
    trials.check_tile(ranks, {.split = {1, ranks, 1}, .depth = 2},
                      fmt::format("planes,cells={},rows=2,warps=4,lanes=32,chunk=7,cluster={}",
                                  1 + seed / 2 % 2, 2 + seed % 3 / 2));
  }
}

void check_tile_shapes(Trials& trials, const std::vector<unsigned>& chosen) {
  trials.set_case(long_convolution());
  trials.check_every_depth(1, 2, {}, 1);
  trials.set_case(wide_stencils());
  trials.check_tile(1, {.depth = 1}, "general");
  const Names shapes{"general",
                     "general,cells=4,chunk=5",
                     "planes,cells=1,rows=1,warps=23,chunk=3",
                     "planes,cells=2,rows=3,warps=4,lanes=16,prefetch=3,unroll=3",
                     "planes,cells=8,rows=1,warps=10,prefetch=1,unroll=1,chunk=1",
                     "partials,cells=2,rows=2,warps=12,unroll=2",
                     "partials,cells=8,rows=3,warps=5,chunk=4",
                     "flat,cells=2,rows=3,warps=8"};
  // A shape that does not fit a random case is passed over, so each also gets a case that it must fit.
  const std::string uneven = "0.3 * u + 0.1 * u[x-2, y+1] + 0.2 * u[x+1, y-1] + 0.25 * u[y+2]";
  for (const std::string& shape : shapes) {
    const bool is_flat = shape.starts_with("flat") || shape.find("cells=8") != std::string::npos;
    trials.set_case(is_flat ? one_field("x = 301\ny = 45\nboundary = 'reflect'", "random()", uneven, 2)
                            : one_field("x = 71\ny = 45\nz = 9\nboundary = 'nearest'", "random()",
                                        "0.1 * u[x+1, z-1] + " + uneven, 2));
    trials.check_tile(1, {.depth = shape.starts_with("general") ? 1 : 2}, shape);
  }
  for (const unsigned seed : chosen) {
    trials.set_case(random_case(seed));
    for (const std::string& shape : shapes) {
      INFO("seed " << seed << ", tiles " << shape);
      trials.check(1, {.depth = 2, .tile = parse_tile_request(shape)});
    }
  }
}

}  // namespace

TEST_CASE("the reference evaluator gives the same bits on any ranks and depth", "[.][ranks]") {
  Trials trials(real(BackendKind::Reference));
  check_random_cases(trials, seeds(5, 20), {1, 3, 8}, 3);
  check_awkward_cases(trials, 3);
}

TEST_CASE("CPU code gives the same bits on any ranks and depth", "[.][ranks]") {
  Trials trials(real(BackendKind::Cpu));
  check_random_cases(trials, seeds(10, 60), trials.rank_counts(), is_full_run() ? 13 : 4);
  trials.set_case(long_convolution());
  trials.check_every_depth(6, 2);
  check_awkward_cases(trials, 7);
}

TEST_CASE("CPU code gives the same bits on any threads and tiles", "[.][threads]") {
  Trials trials(real(BackendKind::Cpu, TransportKind::Mpi, 3));
  check_random_cases(trials, seeds(40, 300), {1}, 13);
  for (const char* grid : {"x = 20011", "x = 2503\ny = 67", "x = 601\ny = 101\nz = 37"}) {
    trials.set_case(one_field(fmt::format("{}\nboundary = {{ dirichlet = \"x + t\" }}", grid), "random()",
                              "u + 0.1 * laplace(u)", 5));
    trials.check_every_depth(1, 3);
  }
}

TEST_CASE("CPU code for a long statement, which is compiled with less effort, gives the same bits",
          "[.][threads][long]") {
  Trials trials(real(BackendKind::Cpu));
  for (const std::string& text : {wide_stencils(), long_convolution()}) {
    trials.set_case(text);
    trials.check_every_depth(1, 2);
  }
}

TEST_CASE("CUDA code gives the same bits on the emulated GPU", "[.][emulated]") {
  Trials trials(emulated_machine);
  check_random_cases(trials, seeds(6, 60), {1}, 3);
  check_tile_shapes(trials, seeds(2, 20));
  check_boxes(trials, 2);
  check_warp_pipelines(trials, 4);
}

TEST_CASE("CUDA code gives the same bits on ranks with emulated GPUs", "[.][emulated-ranks]") {
  Trials trials(emulated_machine);
  check_awkward_cases(trials, 2);
}

TEST_CASE("blocks that share a tile give the same bits on the emulated GPU", "[.][emulated]") {
  Trials trials(emulated_machine);
  check_clusters(trials, 1, seeds(2, 30));
}

TEST_CASE("blocks that share a tile give the same bits on a GPU", "[.][gpu-ranks][gpu-clusters]") {
  Trials trials(real(BackendKind::Cuda));
  if (open_machine(Communicator::self(), {.backend = BackendKind::Cuda}).target.limits.architecture < 90)
    return;
  for (const int ranks : {1, 3}) check_clusters(trials, ranks, seeds(6, 30));
}

TEST_CASE("an H100's plans have the depths and tiles that the tests on a GPU count on") {
  Trials trials = Trials::only_planning();
  check_awkward_cases(trials, 7);
  check_tile_shapes(trials, {});
  check_boxes(trials, 4);
  check_warp_pipelines(trials, 8);
}

TEST_CASE("the GPU gives the same bits at any depth", "[.][gpu]") {
  Trials trials(real(BackendKind::Cuda));
  check_random_cases(trials, seeds(10, 100), {1}, 13);
}

TEST_CASE("the GPU gives the same bits with any tile", "[.][gpu]") {
  Trials trials(real(BackendKind::Cuda));
  check_tile_shapes(trials, seeds(4, 40));
}

TEST_CASE("the GPU gives the same bits for boxes and warp pipelines", "[.][gpu]") {
  Trials trials(real(BackendKind::Cuda));
  check_boxes(trials, 4);
  check_warp_pipelines(trials, 8);
}

TEST_CASE("ranks that share a GPU give the same bits through MPI", "[.][gpu-ranks]") {
  Trials trials(real(BackendKind::Cuda));
  check_random_cases(trials, seeds(4, 20), trials.rank_counts(), 13);
  check_awkward_cases(trials, 7);
}

TEST_CASE("ranks give the same bits through NCCL", "[.][nccl]") {
  Trials trials(real(BackendKind::Cuda, TransportKind::Nccl));
  check_random_cases(trials, seeds(3, 10), trials.rank_counts(), 13);
  check_awkward_cases(trials, 7);
}

}  // namespace halocline::test
