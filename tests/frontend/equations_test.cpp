// What `equations`, staggering and the further operators mean, through the reference evaluator.
#include <fmt/format.h>

#include <cmath>

#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace halocline::test {
namespace {

using Values = std::vector<double>;

constexpr auto stepped_line = R"toml([grid]
x = 4
boundary = "nearest"
[fields]
u.initial = "ix + 1"
v = {}
[model]
update = "u = u"
[time]
dt = 0.5
steps = 1
[output]
fields = ["u", "v"]
)toml";

Outcome run_with(const Names& overrides) { return run_reference(load(stepped_line, overrides)); }

Outcome solved(const std::string& equations, const std::string& integrator, Names overrides = {}) {
  overrides.insert(overrides.end(), {"model.equations=" + equations, "model.integrator=" + integrator});
  return run_with(overrides);
}

Values v_after(const std::string& update, Names overrides = {}) {
  overrides.push_back("model.update=" + update);
  return run_with(overrides).fields[1];
}

bool is_near(const Values& found, const Values& expected, double tolerance = 1e-13) {
  return std::ranges::equal(found, expected,
                            [&](double a, double b) { return std::abs(a - b) <= tolerance; });
}

}  // namespace

TEST_CASE("one step of growth is the exponential's series, to the integrator's order") {
  double series = 1;
  double term = 1;
  int order = 0;
  for (const char* integrator : {"euler", "heun", "ssprk3", "rk4"}) {
    INFO(integrator);
    series += term *= 0.5 / ++order;
    CHECK(std::abs(solved("d/dt u = u", integrator).fields[0][0] - series) < 1e-15);
    // The stages' times make the quadrature exact for this power.
    const Outcome power =
        solved(fmt::format("d/dt v = {0} * t^({0} - 1)", order), integrator, {"time.steps=4"});
    CHECK(std::abs(power.fields[1][0] - std::pow(2, order)) < 1e-14);
  }
  CHECK(run_with({"model.equations=d/dt u = u"}).fields == solved("d/dt u = u", "rk4").fields);
}

TEST_CASE("boundary values are those of the stage's time, for a coefficient too") {
  for (const char* read : {"v[x-1]", "u[x-1]"}) {
    const Outcome outcome = solved(fmt::format("d/dt v = {}", read), "rk4",
                                   {"grid.boundary={constant = '4 * t^3'}", "time.steps=4"});
    CHECK(std::abs(outcome.fields[1][0] - 16) < 1e-13);
  }
}

TEST_CASE("plain assignments run before the rates, wherever they stand, and are up to date in outputs") {
  const Outcome direct = solved("d/dt u = -2 * u", "rk4");
  for (const char* equations :
       {"v = 2 * u\nd/dt u = -v", "d/dt u = -v\nv = 2 * u", "d/dt u = -w\nw = 2 * u\nv = w"}) {
    const Outcome outcome = solved(equations, "rk4", {"diagnostics.total=sum(v)"});
    CHECK(outcome.fields[0] == direct.fields[0]);
    CHECK(outcome.fields[1][3] == 2 * direct.fields[0][3]);
    CHECK(outcome.diagnostics[0] == 20);
  }
  CHECK(solved("v = t + step\nd/dt u = 0", "heun", {"time.steps=3"}).fields[1][0] == 4.5);
  CHECK(solved("f = 2\nd/dt u = f\nf = 4\nd/dt v = f", "euler").fields ==
        std::vector<Values>{{2, 3, 4, 5}, {2, 2, 2, 2}});
}

TEST_CASE("a limiter carries into the later stages") {
  // From 1, the first stage reaches -1 and is cut to 0; the second reaches -2, and the mean with 1 is cut
  // again. From 2, the stages reach 0 and -2. From 3, they reach 1 and -1.
  CHECK(solved("d/dt u = -4\nu = max(u, 0)", "heun").fields[0] == Values{0, 0, 1, 2});
  // Without the limiter the first stage would be -2 u, and the result 2.5 u.
  CHECK(solved("d/dt u = -6 * u\nu = max(u, 0)", "heun").fields[0] == Values{0.5, 1, 1.5, 2});
}

TEST_CASE("leapfrog starts at rest unless 'previous' says otherwise") {
  const Values falling = solved("d2/dt2 u = -8", "leapfrog", {"time.steps=4"}).fields[0];
  CHECK(falling == Values{-15, -14, -13, -12});
  CHECK(solved("v = -8\nd2/dt2 u = v", "leapfrog", {"time.steps=4"}).fields[0] == falling);
  CHECK(solved("d2/dt2 u = 0", "leapfrog", {"time.steps=4", "fields.u.previous=u - 1"}).fields[0] ==
        Values{5, 6, 7, 8});
  // Beside it, the integral of the straight line between the step's ends.
  CHECK(is_near(solved("d2/dt2 u = -8\nd/dt v = u", "rk4").fields[1], {0.25, 0.75, 1.25, 1.75}));
}

TEST_CASE("noise is the same in every stage of a step, and normal() has a normal distribution") {
  CHECK(
      is_near(solved("d/dt v = normal()", "rk4").fields[1], solved("d/dt v = normal()", "euler").fields[1]));
  for (const char* precision : {"f64", "f32"}) {
    const Values moments =
        run_with({"grid.x=200000", "fields.u.initial=normal()", fmt::format("precision={}", precision),
                  "time.steps=0", "diagnostics={a = 'mean(u)', b = 'mean(u^2)', c = 'mean(u^4) / 3'}",
                  "diagnostics.d=mean(u < 1)", "diagnostics.e=mean(u * u[x+1])"})
            .diagnostics;
    CHECK(is_near({moments.begin(), moments.begin() + 5}, {0, 1, 1, 0.841345, 0}, 0.02));
  }
}

TEST_CASE("d/dx of d/dx of x^2 is 2, centred and staggered") {
  for (const char* form : {"diff(diff({}, x), x)", "diff(diff({}, x+1/2), x-1/2)",
                           "diff(diff({}, x-1/2), x+1/2)", "div_grad(1, {})"}) {
    for (const char* setting : {"model.order=2", "model.order=8", "fields.v.stagger=['x']"}) {
      INFO(form << " with " << setting);
      CHECK(is_near(v_after("v = " + fmt::format(fmt::runtime(form), "x^2"), {setting, "grid.x.spacing=0.3"}),
                    {2, 2, 2, 2}));
    }
  }
}

TEST_CASE("a staggered field's coordinates are half a cell higher") {
  const Names staggered{"fields.v.stagger=['x']"};
  CHECK(v_after("v = x", staggered) == Values{1, 2, 3, 4});
  CHECK(v_after("v = diff(x^2, x+1/2)", staggered) == Values{2, 4, 6, 8});
  const Outcome outcome =
      run_with({"fields.v={stagger = ['x'], initial = 'x'}", "model.update=u = diff(x * v, x-1/2)",
                "derived.off=v - x",
                "diagnostics={a = 'maximum(abs(off))', b = 'minimum((v + v[x-1]) / 2 == x or ix == 0)'}"});
  CHECK(outcome.diagnostics == Values{0, 1, 0, 1});
  CHECK(outcome.fields[0][2] == 5);
}

TEST_CASE("a staggered field's last value and first ghost are on the walls") {
  // v = 3 + 2x on [0, 4] meets each of these rules, so it must go on straight beyond both walls.
  for (const char* rules : {"{dirichlet = '3 + 2 * x'}", "{x_min.neumann = -2, x_max.neumann = 2}",
                            "{robin = {a = 2, b = 0, c = '6 + 4 * x'}}",
                            "{x_min.robin = {a = 1, b = 1, c = 1}, x_max.robin = {a = 1, b = 1, c = 13}}"}) {
    INFO(rules);
    const std::string field =
        fmt::format("fields.v={{stagger = ['x'], initial = '3 + 2 * x', boundary = {}}}", rules);
    CHECK(is_near(run_with({field, "model.update=u = v[x-3]"}).fields[0], {-1, 1, 3, 5}));
    CHECK(is_near(run_with({field, "model.update=u = v[x+2]"}).fields[0], {9, 11, 13, 15}));
  }
  CHECK(v_after("v = 1", {"fields.v={stagger = ['x'], boundary.dirichlet = 7}"}) == Values{1, 1, 1, 7});
}

TEST_CASE("div_grad takes harmonic means, and upwind looks where the flow comes from") {
  CHECK(is_near(v_after("v = div_grad(u, x)"),
                {4.0 / 3 - 1, 12.0 / 5 - 4.0 / 3, 24.0 / 7 - 12.0 / 5, 4 - 24.0 / 7}));
  CHECK(v_after("v = div_grad(ix > 1, u)") == Values{0, 0, 1, -1});
  CHECK(is_near(v_after("v = div_grad(1e-30 + 0 * u, u) * 1e30", {"precision=f32"}), {1, 0, 0, -1}, 1e-6));
  CHECK(v_after("v = upwind(where(ix < 2, 2, -1), u^2, x)", {"grid.x.spacing=0.5"}) == Values{0, 12, -14, 0});
}

TEST_CASE("a table is interpolated, and is 0 outside") {
  const Names table{"tables.w={file = '1 3 -1', origin = 1, spacing = 2}"};
  CHECK(v_after("v = w(u)", table) == Values{1, 2, 3, 1});
  CHECK(v_after("v = w(4 * u - 7.001) + w(5)", table)[0] == -1);
  CHECK(v_after("v = w(5.001) + w(0.999) + w(1/0)", table)[0] == 0);
  CHECK(std::isnan(v_after("v = w(0/0)", table)[0]));
  // 3 * 0.1 / 0.1 is a little more than 3.
  CHECK(v_after("v = v + w(t)", {"tables.w.file='1 2 4 8'", "time.dt=0.1", "time.steps=6"})[0] == 15);
  CHECK(v_after("v = u[x-1]", {table[0], "grid.boundary={constant = 'w(t + 2)'}"})[0] == 2);
}

TEST_CASE("a boundary value may look its own field up in a table") {
  const std::string table = "tables.w={file = '1 3 -1', origin = 2, spacing = 2}";
  CHECK(v_after("v = u[x+1]", {table, "fields.u.boundary={constant = 'w(u)'}"}) == Values{2, 3, 4, 3});
}

TEST_CASE("a derived value is evaluated where it is used") {
  const Names derived{"derived={four = '2 * twice', twice = '2 * u'}"};
  CHECK(v_after("u = u + 1\nv = four[x+1]", derived) == Values{12, 16, 20, 20});
  CHECK(run_with({derived[0], "model.update=u = twice", "output.fields=['four']"}).fields[0] ==
        Values{8, 16, 24, 32});
  CHECK(run_with({"derived.change=u - u[t-1]", "model.update=u = u + step", "time.steps=5",
                  "output.fields=['change']"})
            .fields[0][0] == 4);
}

TEST_CASE("a reduction in a statement sees the lines above it, and a local keeps its value") {
  CHECK(v_after("first = sum(u)\nu = u / 2\nv = first + sum(u) + maximum(u - mean(u))") == Values(4, 15.75));
  CHECK(v_after("v = sum(where(ix == 0, 1e300, where(ix == 3, -1e300, u)))") == Values(4, 5));
  CHECK(run_with({"fields.u.initial=x - mean(x)"}).fields[0] == Values{-1.5, -0.5, 0.5, 1.5});
  CHECK(solved("d/dt u = -mean(u)", "heun").fields[0][0] == 1 - 2.5 * 0.375);
}

}  // namespace halocline::test
