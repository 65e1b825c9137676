// Parameters reach kernels at run time, and give the bits that their values would give as plain numbers.
#include <fmt/format.h>

#include <regex>

#include "ir/weighted_sum.hpp"
#include "runtime/backends.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"

namespace halocline::test {
namespace {

/// `p` and `q` stand wherever a number may that does not shape the program.
constexpr auto everywhere = R"toml([grid]
x = { points = 37, range = ["-q", "1 + p"] }
y = { cells = 23, spacing = "3 + p", origin = "q" }
boundary = { x_min = { dirichlet = "p * y + t" }, x_max = { robin = { a = "p", b = "1 + p", c = "q" } }, y_min = { neumann = "q" }, y_max = { constant = "q" } }
[tables]
w = { file = "1\n4\n2\n8", origin = "-p" }
[kernels]
K = [["p", 0, 1], [2, "p / 3", "-p"]]
[fields]
u = { initial = "where(x < 0.5, p, 1) + q * sin(y)" }
v = { initial = "p * random()", stagger = "y" }
[model]
equations = """
d/dt u = 1e-4 * p * laplace(u) - q * upwind(p, u, y) + 2 * u / p + w(t) + (1 + abs(u))^(0.123 + p / 7)
d2/dt2 v = p * diff(u, y+1/2) + 1e-4 * div_grad(where(x < 0.3, p, 2), u) + 0.1 * convolve(u, K) - y * q
"""
integrator = "heun"
[time]
dt = "0.001 * (1 + p)"
end = 0.1
[diagnostics]
total = "p * sum(q * u + v)"
[probes]
there = { value = "p * u", at = { x = 0.7, y = "q + 30" }, every = 7 }
[output]
diagnostics_every = 20
)toml";

/// Sums that kernels keep in registers or run from a table, with a constant beyond the faces.
constexpr auto long_sums_case = R"toml([grid]
x = 70
y = 67
boundary = { constant = "q" }
[kernels]
small.gaussian = "1.4 + p / 100"
large.gaussian = [ "6.5 + p / 100", 6.5 ]
[fields]
u = { initial = "random()" }
[model]
update = "u = convolve(u, small)\nu = correlate(u, large)"
[time]
steps = 1
)toml";

Case with_parameters(const std::string& text, double p, double q, const std::string& precision = "f64") {
  return load(
      text, {fmt::format("parameters.p={}", p), fmt::format("parameters.q={}", q), "precision=" + precision});
}

Case written_out(const std::string& text, double p, double q, const std::string& precision) {
  const std::string half = std::regex_replace(text, std::regex(R"(\bp\b)"), fmt::format("({})", p));
  return load(std::regex_replace(half, std::regex(R"(\bq\b)"), fmt::format("({})", q)),
              {"precision=" + precision});
}

/// All that a run would compile.
std::set<std::string> compiled_for(const Case& problem, BackendKind kind) {
  std::set<std::string> files;
  const Builder note = [&](const std::string& code) { return *files.insert(code).first; };
  const Partition partition = partition_for(problem.program, 1, {});
  const auto backend =
      make_backend(problem.program, {.backend = kind}, partition.largest_subdomain(), {}, note, nullptr);
  backend->fill_cache(make_plan(problem, partition, *backend, 0, infinity()).rounds());
  return files;
}

void check_parametric_kernels(Machine& machine) {
  for (const char* precision : {"f32", "f64"}) {
    for (const char* text : {everywhere, long_sums_case}) {
      for (const auto& [p, q] : {std::pair{1.0, 0.0}, {0.3, 0.7}}) {
        INFO(precision << ", p = " << p << ", q = " << q << " in\n" << text);
        const Outcome expected = run_reference(written_out(text, p, q, precision));
        CHECK(std::isfinite(expected.fields[0][0]));
        CHECK(first_difference(run(with_parameters(text, p, q, precision), machine), expected).empty());
      }
    }
  }
}

}  // namespace

TEST_CASE("a sweep of 20 values compiles once, through 0, 1 and values that equal each other") {
  for (const BackendKind kind : {BackendKind::Cpu, BackendKind::Cuda}) {
    const std::set<std::string> first = compiled_for(with_parameters(everywhere, 0.3, 0.7), kind);
    for (int k = 1; k <= 20; ++k) {
      INFO("value " << k);
      CHECK((compiled_for(with_parameters(everywhere, k / 8.0, k % 5 / 2.0), kind) == first));
    }
    CHECK((compiled_for(with_parameters(long_sums_case, 1, 0), kind) ==
           compiled_for(with_parameters(long_sums_case, 2, 3), kind)));
  }
}

TEST_CASE("offsets, whole powers and branches shape the program") {
  const auto with = [](const std::string& value, double p) {
    return with_parameters(
        "[grid]\nx = 9\nboundary = 'reflect'\n[fields.u]\n[time]\nsteps = 1\n[model]\nupdate = 'u = q * " +
            value + "'",
        p, 3);
  };
  for (const char* value : {"u[x+p]", "u^p", "where(p > 2, u, 1)"})
    CHECK(shape_text(with(value, 2).program) != shape_text(with(value, 3).program));
  CHECK(shape_text(with("where(p > 2, u, 1)", 3).program) ==
        shape_text(with("where(p > 2, u, 1)", 4).program));
  CHECK(shape_text(with("u^p", 2.5).program) == shape_text(with("u^p", 3.5).program));
}

TEST_CASE("parameters that happen to be equal choose the roundings that equal numbers would") {
  for (const char* value :
       {"where(u > 0.5, p * x, q * x) * 0.1 + u", "u^where(x < 4, p, q)", "div_grad(where(x < 4, p, q), u)",
        "where(where(x < 4, p, q) > 1, x, u) * 0.1 + u"}) {
    const std::string text = fmt::format(
        "[grid]\nx = 99\nboundary = 'reflect'\n[fields.u]\ninitial = 'random()'\n[time]\nsteps = "
        "1\n[model]\nupdate = 'u = {}'",
        value);
    INFO(value);
    CHECK(first_difference(run_reference(with_parameters(text, 3, 3)),
                           run_reference(written_out(text, 3, 3, "f64")))
              .empty());
  }
}

TEST_CASE("CPU code reads its parameters", "[.][threads][long]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cpu});
  check_parametric_kernels(machine);
}

TEST_CASE("CUDA code reads its parameters on the emulated GPU", "[.][emulated]") {
  Machine machine = emulated_machine(Communicator::self());
  check_parametric_kernels(machine);
}

TEST_CASE("the GPU reads its parameters", "[.][gpu]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cuda});
  check_parametric_kernels(machine);
}

}  // namespace halocline::test
