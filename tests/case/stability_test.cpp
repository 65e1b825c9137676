// The largest stable steps are the textbook ones.
#include <fmt/format.h>

#include <cmath>

#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace halocline::test {
namespace {

constexpr auto square = R"toml([grid]
x = 32
y = 32
boundary = "periodic"
[fields]
u = {}
v = {}
k.initial = 2
[time]
steps = 1000
)toml";

std::string warning(double dt, Names overrides) {
  overrides.push_back(fmt::format("time.dt={}", dt));
  return joined(load(square, overrides).warnings);
}

void check_limit(const Names& overrides, double limit) {
  INFO(joined(overrides));
  INFO(warning(0.999 * limit, overrides));
  CHECK(warning(0.999 * limit, overrides).empty());
  for (const double excess : {1.002, 1.5, 1e4}) {
    const std::string text = warning(excess * limit, overrides);
    INFO(text);
    REQUIRE(text.find("the largest stable dt is") != std::string::npos);
    const double given = std::stod(text.substr(text.rfind(' ')));
    CHECK(given <= limit * (1 + 1e-5));
    CHECK(given > limit * 0.998);
  }
}

}  // namespace

TEST_CASE("an unstable step gets a warning with the largest stable one") {
  const std::string heat = "model.equations=d/dt u = laplace(u)";
  check_limit({heat, "model.integrator=euler"}, 0.25);
  check_limit({heat, "model.integrator=heun", "grid.z=8", "precision=f32"}, 1.0 / 6);
  check_limit({heat, "model.integrator=ssprk3"}, 2.512745 / 8);
  check_limit({heat, "model.order=4"}, 2.785293 * 3 / 32);
  check_limit({"model.equations=d/dt u = div_grad(k, u) + sin(x * t)", "model.integrator=euler"}, 0.125);
  check_limit({"model.equations=v = laplace(u)\nd/dt u = -laplace(v)", "model.integrator=euler"}, 2.0 / 64);
  check_limit({"model.equations=d/dt u = -upwind(2, u, x)", "model.integrator=euler"}, 0.5);
  check_limit({"model.equations=d/dt u = -diff(u, x)", "model.order=4"}, std::sqrt(8) / 1.372222);
  check_limit({"model.equations=d2/dt2 u = laplace(u)", "precision=f32"}, std::sqrt(0.5));
  check_limit({"model.update=u = u + dt * diff(v, x+1/2)\nv = v + dt * diff(u, x-1/2)", "model.order=4"},
              6.0 / 7);
  check_limit({"parameters.r=3 * dt", "model.update=u = u + r * laplace(u)", "grid.y=1"}, 1.0 / 6);
}

TEST_CASE("growth that belongs to the equation is no instability") {
  for (const char* equation : {"d/dt u = u", "d/dt u = 1e-4 * u + laplace(u)", "d2/dt2 u = u + laplace(u)",
                               "d/dt u = -laplace(u + laplace(u))"}) {
    CHECK(warning(0.02, {fmt::format("model.equations={}", equation)}).empty());
  }
  CHECK(warning(0.3, {"model.equations=d/dt u = 0.01 * u + laplace(u)", "model.integrator=euler"})
            .ends_with("dt is 0.2506"));
  CHECK(warning(1, {"model.update=u = 2 * u"}).empty());
}

TEST_CASE("where no step is stable, the warning says so") {
  CHECK(warning(0.5, {"model.equations=d/dt u = diff(u, x)", "model.integrator=euler"})
            .find("unstable at any dt") != std::string::npos);
  CHECK(warning(1, {"model.update=u = u + 0.3 * laplace(u)"})
            .find("grow by 40% a step, and dt has no effect") != std::string::npos);
}

TEST_CASE("coefficients are frozen where they are greatest") {
  const std::string euler = "model.integrator=euler";
  const std::string heat = "model.equations=d/dt u = div_grad(k, u)";
  check_limit({heat, euler, "fields.k.initial=1 + ix / 31"}, 0.125);
  check_limit({heat, euler, "fields.k.initial=where(abs(x - 9) < 2 and abs(y - 20) < 2, 5, 1)"}, 0.05);
  check_limit({"model.equations=d/dt u = x * laplace(u)", euler}, 0.25 / 31.5);
  check_limit({"model.equations=d/dt u = min(4, 1 + step) * laplace(u)", euler}, 0.0625);
  check_limit({"model.equations=d/dt u = -upwind(k, u, x)", euler, "fields.k.initial=(iy - 20) / 10"}, 0.5);
  // The two are large in the same places, so only their quotient counts.
  check_limit({"model.equations=d2/dt2 u = k / rho * laplace(u)", "fields.k.initial=1 + x",
               "fields.rho.initial=k / 4"},
              std::sqrt(0.125));
  CHECK(
      warning(1, {"fields.k.initial=0.3 + 0.001 * x", "model.update=u = u + k * laplace(u)", "time.steps=4"})
          .find("with the coefficients at x = 31.5") != std::string::npos);
}

TEST_CASE("what only looks unstable when it is frozen gets no warning") {
  CHECK(warning(1, {"model.update=u = 2 * u - u[t-1] + 0.2 * (laplace(u) + diff(u, x) / x)"}).empty());
  CHECK(warning(0.3, {"model.equations=d2/dt2 u = laplace(u) + diff(u, x) / x"}).empty());
  CHECK(warning(1, {"model.update=u = u + ((ix + iy + step) % 2) * 0.45 * laplace(u)"}).empty());
  CHECK(warning(1, {"model.update=u = u - 0.5 * laplace(u)", "time.steps=1"}).empty());
}

TEST_CASE("a model that cannot be analysed says why, and gets no warning") {
  const auto [equation, cause] = GENERATE(table<std::string, std::string>({
      {"d/dt u = u * laplace(u)", "not linear"},
      {"d/dt u = laplace(u)\nu = max(u, 0)", "not linear"},
      {"d/dt u = mean(k * x) * laplace(u)", "a reduction"},
      {"d/dt u = (ix + iy) % 2 * laplace(u)", "jump at every cell"},
  }));
  const Case problem = load(square, {"model.equations=" + equation, "time.dt=100"});
  CHECK(problem.warnings.empty());
  CHECK(problem.stability.starts_with("not analysed"));
  CHECK(problem.stability.find(cause) != std::string::npos);
}

TEST_CASE("stresses in pascals beside velocities are not taken for growth") {
  const std::string elastic = read_case_file(HALOCLINE_SOURCE_DIR "/examples/elastic.toml");
  CHECK(load(elastic).stability == "no instability found, by von Neumann's method");
}

}  // namespace halocline::test
