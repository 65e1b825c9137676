#include <atomic>
#include <thread>

#include "runtime/backends.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace halocline::test {
namespace {

Compiler counting(std::atomic<int>& calls, const std::string& identity = "one") {
  return {.identity = identity, .compile = [&calls](const std::string& source) {
            ++calls;
            return std::string(100'000, 'b') + source;
          }};
}

std::string source_of(const Case& problem, BackendKind kind, const Builder& build = nullptr, int depth = 2) {
  const Partition partition = partition_for(problem.program, 1, {});
  const auto backend =
      make_backend(problem.program, {.backend = kind}, partition.largest_subdomain(), {}, build, nullptr);
  const Plan plan = make_plan(problem, partition, *backend, depth, infinity());
  if (build) backend->fill_cache(plan.rounds());
  return backend->code(plan.rounds());
}

}  // namespace

TEST_CASE("the cache compiles once for each source and compiler") {
  const TemporaryDirectory directory;
  const KernelCache cache(directory.path() / "new" / "cache");
  std::atomic<int> calls = 0;
  const std::string binary = cache.build(counting(calls), "a");
  CHECK(cache.build(counting(calls), "a") == binary);
  CHECK(calls == 1);
  CHECK(cache.build(counting(calls), "b") != binary);
  CHECK(cache.build(counting(calls, "two"), "a") == binary);
  CHECK(calls == 3);
}

TEST_CASE("a damaged or unusable cache costs only time") {
  const TemporaryDirectory directory;
  const KernelCache cache(directory.path());
  std::atomic<int> calls = 0;
  const std::string binary = cache.build(counting(calls), "a");
  const fs::path entry = directory.path() / KernelCache::key(counting(calls), "a");
  const std::string sound = read_file(entry).value_or("");
  const std::string flipped = sound.substr(0, 5000) + 'c' + sound.substr(5001);
  for (const std::string& damaged : {flipped, flipped.substr(0, 999), std::string()}) {
    write_file(entry, damaged);
    CHECK(cache.build(counting(calls), "a") == binary);
  }
  CHECK(calls == 4);
  CHECK(KernelCache(entry / "below a file").build(counting(calls), "a") == binary);
}

TEST_CASE("many writers can fill one cold cache") {
  const TemporaryDirectory directory;
  std::atomic<int> calls = 0;
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> writers(8);
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] {
        for (int source = 0; source < 10; ++source) {
          const std::string text = std::to_string(source);
          right +=
              KernelCache(directory.path()).build(counting(calls), text) == std::string(100'000, 'b') + text
                  ? 1
                  : 0;
        }
      });
    }
  }
  CHECK(right == 80);
  CHECK(std::distance(fs::directory_iterator(directory.path()), {}) == 10);
}

TEST_CASE("no text from a case reaches generated code") {
  const Case problem = load(R"toml([grid]
x = 64
y = 64
boundary = "reflect"
[parameters]
marker_a = 0.1
[fields.marker_b]
[model]
update = """
marker_c = laplace(marker_b)  # marker_d */
marker_b = marker_a * marker_c
"""
[time]
steps = 4
[diagnostics]
"marker_e \n #error" = "sum(marker_b)"
)toml");
  for (const BackendKind kind : {BackendKind::Cpu, BackendKind::Cuda}) {
    const std::string source = source_of(problem, kind);
    CHECK(source.find("parameters[0]") != std::string::npos);
    CHECK(source.find("marker") == std::string::npos);
  }
}

TEST_CASE("NVRTC compiles generated CUDA without a GPU", "[.][nvrtc]") {
  for (const unsigned seed : seeds(5, 40)) {
    const Compiler compiler = cuda_compiler(seed % 4 == 0 ? 75 : 90).value_or(Compiler{});
    int cubins = 0;
    INFO(random_case(seed));
    source_of(load(random_case(seed)), BackendKind::Cuda, [&](const std::string& source) {
      std::string binary = compiler.compile(source);
      cubins += binary.starts_with("\177ELF") ? 1 : 0;
      return binary;
    });
    CHECK(cubins >= 5);
  }
}

TEST_CASE("NVRTC compiles the parts of the skeletons that few programs get", "[.][nvrtc]") {
  const Case problem = load(R"toml(grid = { x = 67, y = 40, z = 30, boundary = { dirichlet = 1 } }
    fields = { u = {}, solid.initial = "random() < 0.5", sponge.initial = "x + max(z, 5)" }
    model.update = "u = where(solid[x+1], u, u + 0.1 * laplace(u)) / (1 + sponge)"
    time.steps = 2)toml");
  const Partition partition = partition_for(problem.program, 1, {});
  const Compiler compiler = cuda_compiler(90).value_or(Compiler{});
  for (const auto& [tile, call] :
       {std::pair{"staged,cells=1,rows=1,warps=4,columns=32,bands=4", "tile.mirror_ghosts("},
        std::pair{"planes,cells=1,rows=1,warps=8,cluster=2", "tile.template post<"}}) {
    const auto backend = make_cuda_backend(
        problem.program, {.subdomain = partition.largest_subdomain(), .request = parse_tile_request(tile)},
        nullptr, nullptr);
    const Plan plan = make_plan(problem, partition, *backend, 2, infinity());
    const std::string source = backend->code(std::array{&plan.stepping.back()});
    CHECK(source.find(call) != std::string::npos);
    CHECK(compiler.compile(source).starts_with("\177ELF"));
  }
}

}  // namespace halocline::test
