// Programs with shared values, divisions, sources and probes give the reference evaluator's bits through the
// kernels that are made for them.
#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"
#include "tests/support/trials.hpp"

namespace halocline::test {
namespace {

/// Shapes of the staged kernel: one deal and several, and each way of keeping planes.
Names staged_tiles(int dims, bool streams = true) {
  Names streamed{"staged,cells=1,rows=1,columns=32,bands=4,warps=4,prefetch=1,keep=1,chunk=5",
                 "staged,cells=4,rows=2,columns=6,bands=3,warps=3,prefetch=2,keep=2,unroll=2",
                 "staged,cells=2,rows=1,columns=16,bands=6,warps=2,prefetch=3,keep=3,saving=1"};
  Names flat{"sheet,cells=1,rows=1,columns=32,bands=4,warps=3,keep=3,saving=1",
             "sheet,cells=4,rows=2,columns=10,bands=5,warps=4,keep=1",
             "sheet,cells=2,rows=2,columns=8,bands=3,warps=1,keep=4"};
  if (dims == 1 || (dims == 2 && !streams)) return flat;
  if (dims == 2) streamed.insert(streamed.end(), flat.begin(), flat.end());
  return streamed;
}

/// Each seed takes `tiles_each` of the shapes, in turn. The staged kernel must really run.
void check_staged(Trials& trials, const std::vector<unsigned>& chosen, int ranks, std::size_t tiles_each) {
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    const RandomScheme scheme = random_scheme(seed);
    trials.set_case(scheme.text);
    const Names tiles = staged_tiles(scheme.dims, scheme.fuses_when_streamed);
    for (std::size_t k = 0; k < std::min(tiles_each, tiles.size()); ++k) {
      const std::string& tile = tiles[(seed / 3 + k) % tiles.size()];
      const bool may_fuse = scheme.fuses_when_streamed || tile.starts_with("sheet");
      trials.check_tile(ranks, {.depth = may_fuse && scheme.is_light ? 2 : 1}, tile);
    }
  }
}

/// A symmetric scheme between mirrors takes several steps in a pass. A lopsided one must not do so that way.
void check_mirrors(Trials& trials, int ranks) {
  const auto phase_field = [](const std::string& drift) {
    return R"toml(grid = { x = 37, y = { points = 14 }, z = 13, boundary = { x = "reflect", y = "mirror", z = "reflect" } }
      fields = { c.initial = "random() - 0.5", k.initial = "random()" }
      model.update = "mu = c^3 - c - laplace(c)\nc = c + 0.01 * k * laplace(mu))toml" +
           drift + R"("
      time.steps = 4
      probes.p = { value = "c[z-1]", at = { x = 1, y = 1, z = 1 } })";
  };
  const std::string tile = staged_tiles(3)[0];
  trials.set_case(phase_field(""));
  trials.check_tile(ranks, {.depth = 2}, tile);
  trials.set_case(phase_field(" + 0.1 * c[x+1]"));
  trials.check(ranks, {.depth = 2, .tile = parse_tile_request(tile)});
}

/// Without shared values, steps fuse whatever the rules on the axis that is streamed.
void check_free_surface(Trials& trials, int ranks) {
  for (const std::string sides : {"{ constant = 0 }", "{ neumann = '0.1 * z + t' }"}) {
    trials.set_case(fmt::format(R"toml(precision = "f32"
      grid = {{ x = 41, y = 17, z = {{ points = 19 }}, boundary = {{ z_min = {{ dirichlet = "t" }}, z_max = "reflect", default = {} }} }}
      fields = {{ p.initial = "random()", v.initial = "random()" }}
      model = {{ order = 4, update = "p = p + (p - p[t-1] + 0.1 * laplace(p) + 0.1 * p[x+1, z-1]) / (1 + v)" }}
      time.steps = 4
      sources = [{{ field = "p", value = "v * t", at = {{ x = 9, y = 9, z = 1.5 }} }}]
      probes.a = {{ value = "diff(p, z)", at = {{ x = 9, y = 8, z = 0.5 }} }})toml",
                                sides));
    trials.check_tile(ranks, {.depth = 2}, staged_tiles(3)[0]);
  }
}

/// The last cells of a row that is no whole number of pieces are copied by themselves, up to the last plane.
void check_ragged_rows(Trials& trials) {
  for (const std::string axes : {"y = 30", "y = 6, z = 30"}) {
    trials.set_case(fmt::format(R"toml(precision = "f32"
      grid = {{ x = 37, {}, boundary = {{ constant = 0.5 }} }}
      fields.p.initial = "random()"
      model = {{ order = 4, update = "p = 2 * p - p[t-1] + 0.1 * laplace(p)" }}
      time.steps = 2)toml",
                                axes));
    trials.check_tile(1, {.depth = 2}, "staged,cells=1,rows=1,columns=32,bands=6,warps=4,chunk=30");
  }
}

/// Operands of every size, zeros of both signs, and significands that are all ones.
void check_quotients(Trials& trials, int cells) {
  for (const auto& [precision, digits, widest] : {std::tuple{"f64", 53, 1075}, std::tuple{"f32", 24, 150}}) {
    const std::string operand = fmt::format(
        "initial = 'where(random() < 0.5, -1, 1) * (random() < 0.9) * where(random() < 0.2, 2 - 2^{}, 1 + "
        "random()) * "
        "2^min(floor({} * (2 * random() - 1)^3), {})'",
        1 - digits, widest, widest - digits);
    trials.set_case(fmt::format(R"toml(precision = "{0}"
      grid = {{ x = {1}, y = 64, boundary = "periodic" }}
      fields = {{ a.{2}, b.{2}, c.{2}, q = {{}}, r = {{}} }}
      model.update = "q, r = where(abs(a / b) < 2^{3}, a / b, q), sqrt(where(c == 0, c, abs(c) + r))"
      time.steps = 1)toml",
                                precision, cells / 64, operand, widest - digits));
    trials.check_tile(1, {.depth = 1}, "sheet,cells=1,rows=1,columns=32,bands=4,warps=4");
  }
}

void check_as_planned(Trials& trials, const std::vector<unsigned>& chosen,
                      const std::vector<int>& rank_counts) {
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    trials.set_case(random_scheme(seed).text);
    for (const int ranks : rank_counts) {
      for (const int depth : {0, 1, 3}) trials.check(ranks, {.depth = depth});
    }
  }
}

}  // namespace

TEST_CASE("CPU code gives the same bits for schemes with shared values", "[.][threads]") {
  Trials trials(real(BackendKind::Cpu, TransportKind::Mpi, 3));
  check_as_planned(trials, seeds(12, 200), {1});
}

TEST_CASE("CPU code divides operands of every size as the reference does", "[.][threads]") {
  Trials trials(real(BackendKind::Cpu));
  check_quotients(trials, 1 << 12);
}

TEST_CASE("CPU code gives the same bits for a stage that takes several loops along a row", "[.][threads]") {
  Trials trials(real(BackendKind::Cpu));
  for (const char* precision : {"f32", "f64"}) {
    // `wave` is in f64 either way, and both the first loop and the last need it.
    trials.set_case(fmt::format(R"toml(precision = "{}"
      grid = {{ x = 1101, y = 11, z = 10, boundary = {{ x = "periodic", default = "reflect" }} }}
      fields = {{ a.initial = "random()", b.initial = "random()", c.initial = "random()", d.initial = 0 }}
      model.order = 8
      model.update = """wave = x * (y + t) / 4096
        a, d = (wave + 1) * laplace(a) * laplace(b) + laplace(c), d + laplace(b) * laplace(c) * (wave + 2)"""
      time.steps = 3)toml",
                                precision));
    trials.check_every_depth(1, 2);
  }
}

TEST_CASE("CPU code gives the same bits for such schemes on several ranks", "[.][ranks]") {
  Trials trials(real(BackendKind::Cpu));
  check_as_planned(trials, seeds(3, 30), {2, 6});
}

TEST_CASE("the staged kernel gives the same bits on the emulated GPU", "[.][emulated]") {
  Trials trials(emulated_machine);
  check_staged(trials, seeds(7, 120), 1, 1);
  check_mirrors(trials, 1);
  check_free_surface(trials, 1);
  check_ragged_rows(trials);
}

TEST_CASE("the staged kernel gives the same bits on ranks with emulated GPUs", "[.][emulated-ranks]") {
  Trials trials(emulated_machine);
  check_staged(trials, seeds(3, 30), 4, 1);
}

TEST_CASE("the staged kernel gives the same bits on a GPU", "[.][gpu][gpu-staged]") {
  Trials trials(real(BackendKind::Cuda));
  check_staged(trials, seeds(9, 60), 1, 2);
  check_as_planned(trials, seeds(6, 60), {1});
  check_mirrors(trials, 1);
  check_free_surface(trials, 1);
  check_ragged_rows(trials);
}

TEST_CASE("quotients and roots without branches are correctly rounded on a GPU", "[.][gpu][gpu-staged]") {
  Trials trials(real(BackendKind::Cuda));
  check_quotients(trials, 1 << 21);
}

TEST_CASE("the staged kernel gives the same bits on ranks that share a GPU", "[.][gpu-ranks]") {
  Trials trials(real(BackendKind::Cuda));
  for (const int ranks : {2, 8}) check_staged(trials, seeds(6, 30), ranks, 1);
  check_mirrors(trials, 8);
  check_free_surface(trials, 8);
}

TEST_CASE("the staged kernel gives the same bits through NCCL", "[.][nccl]") {
  Trials trials(real(BackendKind::Cuda, TransportKind::Nccl));
  check_staged(trials, seeds(3, 10), 4, 1);
}

}  // namespace halocline::test
