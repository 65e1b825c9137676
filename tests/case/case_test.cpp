#include <fmt/format.h>

#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace halocline::test {
namespace {

constexpr std::string_view base = R"toml([grid]
x = { cells = 8, range = [0, 1] }
y = 4
boundary = "reflect"

[parameters]
alpha = 0.1

[fields.u]
initial = "x"

[model]
update = """
lap = laplace(u)
u = u + alpha * lap
"""

[time]
steps = 10
)toml";

std::string edited(const std::string& from, const std::string& to) {
  std::string text(base);
  return text.replace(text.find(from), from.size(), to);
}

Case with(const Names& overrides) { return load(std::string(base), overrides); }

std::string repeated(const std::string& text, int times) { return joined(Names(times, text), ""); }

void check_refusals(const std::vector<std::array<std::string, 3>>& table) {
  for (const auto& [from, to, expected] : table) {
    const std::string message = refusal(edited(from, to));
    INFO(to.substr(0, 200) << "\ngave: " << message.substr(0, 600));
    CHECK(message.find(expected) != std::string::npos);
    CHECK(message.size() < 1000);
  }
}

}  // namespace

TEST_CASE("a mistake in an expression shows its file, line and place") {
  const std::string expected =
      "case.toml:15: model.update: unknown name 'alpah'; did you mean 'alpha'?\n"
      "    u = u + alpah * lap\n"
      "            ^^^^^";
  const std::string text = edited("alpha * lap", "alpah * lap");
  CHECK(refusal(text) == expected);
  CHECK(refusal("\xEF\xBB\xBF" + joined(split(text, '\n'), "\r\n")) == expected);
  CHECK(refusal(edited("\"x\"", R"("\u0078 +\tyy" # é)"))
            .ends_with("initial = \"\\u0078 +\\tyy\" # é\n                         ^^"));
  CHECK(refusal(edited("\"x\"", "\"\"\"1 + \\\n   qq\"\"\"")).starts_with("case.toml:11:"));
  CHECK(refusal(std::string(base), {"fields.u.initial=1 + qq"})
            .starts_with("case.toml with --set fields.u.initial:"));
}

TEST_CASE("mistakes in keys and values name their cause") {
  check_refusals({
      {"steps", "stpes", "case.toml:19: time.stpes: unknown key 'stpes'; did you mean 'steps'?"},
      {"[model]", "[modle]", "did you mean 'model'?"},
      {"cells", "cell", "did you mean 'cells'?"},
      {"\"reflect\"", "\"reflct\"",
       "case.toml:4: grid.boundary: unknown rule 'reflct'; did you mean 'reflect'?"},
      {"\"reflect\"", "\"dirichlet\"", "{ dirichlet = 0 }"},
      {"\"reflect\"", "{ dirichlett = 0 }", "did you mean 'dirichlet'?"},
      {"\"reflect\"", "{ z = 'reflect' }", "no axis 'z'"},
      {"\"reflect\"", "{ robin = { a = 1, b = 1 } }", "robin.c: expected a number"},
      {"\"reflect\"", "{ dirichlet = 'mean(u)' }", "cannot be used in a boundary value"},
      {"\"reflect\"", "{ x_min = 'periodic', x_max = 'reflect', y = 'reflect' }", "holds for both faces"},
      {"\"reflect\"", "{ x = 'reflect' }", "case.toml:14: model.update: this reads 'u' beyond y_min"},
      {"\"reflect\"", "reflect", "case.toml:4: this is not valid TOML"},
      {"y = 4", "z = 4", "x and y"},
      {"y = 4", "y = 0", "at least 1"},
      {"y = 4", "y = 2.5", "whole number"},
      {"y = 4", "y = { cells = 4, points = 4 }", "not both"},
      {"[0, 1]", "[1, 0]", "must rise"},
      {"alpha = 0.1", "alpha = 'beta'\nbeta = '2 * alpha'", "alpha -> beta -> alpha"},
      {"alpha = 0.1", "alpha = 'x'", "'x' cannot be used"},
      {"alpha = 0.1", "alpha = nan", "NaN"},
      {"alpha = 0.1", "alpha = true", "expected a number"},
      {"alpha = 0.1", "alpha = 0.1\ndt = 1", "set it under [time]"},
      {"alpha = 0.1", "alpha = 0.1\nu = 1", "a parameter has this name"},
      {"[fields.u]", "[fields.\"a<b\"]", "ASCII letters"},
      {"\"x\"", "\"u\"", "defined through itself"},
      {"\"x\"", "{ file = 'a.h5' }", "has shape (3, 4), but the grid needs (4, 8), in the order (y, x)"},
      {"steps = 10", "end = 1", "'end' needs 'dt'"},
      {"steps = 10", "", "give 'steps' or 'end'"},
      {"steps = 10", "steps = -1", "at least 0"},
      {"steps = 10", "steps = 1\ndt = 0", "above 0"},
      {"steps = 10", "steps = 1\nprecision = 'f32'", "above the first [section]"},
      {"steps = 10", "steps = 1\nstop = 'totl < 1'\n[diagnostics]\ntotal = 'sum(u)'",
       "did you mean 'total'?"},
      {"steps = 10", "steps = 1\n[diagnostics]\ntotal = 'u'", "reduce it with"},
      {"steps = 10", "steps = 1\n[diagnostics]\ntotal = 'sum(lap)'", "unknown name 'lap'"},
      {"steps = 10", "steps = 1\n[output]\nfields = ['U']", "did you mean 'u'?"},
      {"[model]", "[model]\norder = 3", "even"},
      {"[model]", "[model]\nintegrator = 'rk4'", "an integrator is for 'equations'"},
  });
}

TEST_CASE("mistakes in equations, tables and derived values name their cause") {
  const std::string update = "update = \"\"\"\nlap = laplace(u)\nu = u + alpha * lap\n\"\"\"\n\n[time]";
  const auto equations = [](const std::string& text) {
    return "equations = \"" + text + "\"\n[time]\ndt = 1e-3";
  };
  check_refusals({
      {update, "equations = 'd/dt u = u'\n[time]", "need 'dt'"},
      {update, equations("du/dt = u"), "is written 'd/dt u = ...'"},
      {update, equations("d^2/dt^2 u = u"), "or 'd2/dt2 u = ...'"},
      {update, equations("d/dt uu = u"), "'uu' is not one; did you mean 'u'?"},
      {update, equations("d/dt u = u\\nd/dt u = 1"), "has an equation already"},
      {update, equations("u = 1"), "belong under 'update'"},
      {update, equations("uu = 1\\nd/dt u = 1"), "is never read; did you mean 'u'?"},
      {update, "integrator = 'rk3'\n" + equations("d/dt u = u"),
       "one of euler, heun, ssprk3, rk4, leapfrog, but found 'rk3'"},
      {update, "integrator = 'leapfrog'\n" + equations("d/dt u = u"), "leapfrog is for lines of d2/dt2"},
      {"[model]", "[model]\nequations = 'd/dt u = 1'", "not both"},
      {"u = u +", "d/dt u = u +", "belongs under 'equations'"},
      {"\"x\"", "1\nstagger = ['z']", "expected one of x, y"},
      {"[model]", "[derived]\na = 'b'\nb = 'a + 1'\n[model]", "a -> b -> a"},
      {"[model]", "[derived]\na = 'uu'\n[model]", "case.toml:13: derived.a: unknown name 'uu'"},
      {"[model]", "[derived]\nlap = 'u'\n[model]", "'lap' is a derived value and cannot be assigned"},
      {"[model]", "[derived]\nu = '1'\n[model]", "a field has this name too"},
      {"\"x\"", "'a'\n[derived]\na = '1'", "the derived value 'a' cannot be used in an initial value"},
      {"[model]", "[tables]\nsin.file = '1 2'\n[model]", "a function has this name"},
      {"[model]", "[tables]\nw.file = '1 nan'\n[model]", "a table holds finite numbers"},
      {"[model]", "[tables]\nw.file = \"1 2\\n3 4\"\n[model]", "a table is one series"},
      {"\"x\"", "{ file = 'a.h5', pad = 2 }", "leaves none for the array"},
      {"\"x\"", "{ file = 'a.h5', pad.x = 1 }", "the grid needs (4, 6) inside the padding"},
      {"\"x\"", "{ file = 'a.h5', resample = 'cubic' }", "expected one of linear, nearest"},
  });
}

TEST_CASE("a source or a probe that is outside the grid, or incomplete, is refused by name") {
  const auto source = [](const std::string& lines) {
    return "[[sources]]\nfield = 'u'\nvalue = 1\n" + lines + "\n[time]";
  };
  const auto probe = [](const std::string& lines) {
    return "[probes.line]\nvalue = 'u'\n" + lines + "\n[time]";
  };
  check_refusals({
      {"[time]", source("at = { x = 1.001, y = 1 }"),
       "case.toml:21: sources[0].at: this source of 'u' is outside the grid: its x is 1.001, but the grid "
       "reaches from 0 to 1"},
      {"[time]", probe("at = { x = 1, y = [4, -1] }"),
       "point 2 of the probe 'line' is outside the grid: its y is -1"},
      {"[time]", probe("at = { x = 1 }"), "probes.line.at.y: a point needs a coordinate on each axis"},
      {"[time]", probe("at = { x = 1, y = 1, z = 0 }"), "unknown key 'z'"},
      {"[time]", probe("at = [0.5, 1]"), "expected named coordinates"},
      {"[time]", probe("at = []"), "there is no point"},
      {"[time]", probe("at = { x = { range = [0, 1], count = 1e6 }, y = { range = [0, 1], count = 1e6 } }"),
       "at most 2000000 points"},
      {"[time]", probe("at.file = '1 2 3'"), "has 3 columns, but needs one for each axis: x, y"},
      {"[time]", probe(R"(at.file = "x,z\n1,2")"), "exactly one column named y"},
      {"[time]", probe("at = { x = 1, y = 1 }\nevery = 0"), "at least 1"},
      {"[time]", "[sources]\nfield = 'u'\n[time]", "in double brackets"},
      {"[time]", "[[sources]]\nfield = 'w'\n[time]", "unknown field 'w'; the choices are u"},
  });
  const std::string text = edited("[time]", source("at = { x = 1, y = 1 }"));
  CHECK(refusal(text, {"sources[0].at.x=2"}).find("its x is 2") != std::string::npos);
  CHECK(refusal(text, {"sources[1].value=2"}).find("the case has no sources[1]") != std::string::npos);
}

TEST_CASE("mistakes in statements name their cause") {
  check_refusals({
      {"u = u +", "uu = u +",
       "'uu' is not a field, and the value it gets here is never read; did you mean 'u'?"},
      {"u = u +", "alpha = u +", "a parameter and cannot be assigned"},
      {"u = u +", "u += ", "write 'u = u + ...'"},
      {"u = u +", "u[x] = u +", "has no index"},
      {"u = u +", "u, u = u, ", "assigned twice"},
      {"u = u +", "u, w = ", "2 names on the left, but 1 value"},
      {"u + alpha", "u\n+ alpha", "end the one above"},
      {"laplace(u)", "laplas(u)", "did you mean 'laplace'?"},
      {"laplace(u)", "laplace(u", "never closed"},
      {"laplace(u)", "laplace(u, x)", "expected laplace(e), but found 2 arguments"},
      {"laplace(u)", "u(x+1)", "square brackets"},
      {"laplace(u)", "u[z+1]", "no axis 'z'"},
      {"laplace(u)", "u[x+0.5]", "whole number"},
      {"laplace(u)", "u[x+ix]", "must be a number"},
      {"laplace(u)", "u[1]", "expected an axis"},
      {"laplace(u)", "u[t-2]", "only other time level"},
      {"* lap", "* lap[t-1]", "only a field"},
      {"laplace(u)", "2u", "needs a '*'"},
      {"laplace(u)", "1e999", "out of the range"},
      {"laplace(u)", "u − 1", "plain ASCII"},
      {"laplace(u)", "max(u)", "maximum(e)"},
  });
}

TEST_CASE("absurd cases are refused at the stated limits") {
  std::string chain;
  std::string doubling = "a0 = u\n";
  for (int k = 0; k < 600; ++k) {
    chain += fmt::format("p{:03} = 'p{:03}'\n", k, k + 1);
    doubling += fmt::format("a{1} = a{0}[x+{2}] * a{0}[y+{2}] + a{0}\n", k, k + 1, 1 + k * k % 97);
  }
  check_refusals({
      {"laplace(u)", repeated("(", 100'000) + "u" + repeated(")", 100'000), "nested more than 100 deep"},
      {"laplace(u)", repeated("-", 100'000) + "u", "nested more than 100 deep"},
      {"laplace(u)", "u" + repeated("^u", 100'000), "nested more than 100 deep"},
      {"laplace(u)", "u" + repeated("[x]", 100'000), "nested more than 100 deep"},
      {"laplace(u)", "u" + repeated("+u", 100'000), "the limit is 20000"},
      {"laplace(u)", "u[x+1e9]", "limit on reach"},
      {"laplace(u)", "u[x+1000][x+1000]", "limit on reach"},
      {"lap = laplace(u)", doubling + "lap = a600", "passes the limit"},
      {"lap = laplace(u)", repeated("u = u\n", 1001), "at most 1000 statements"},
      {"alpha = 0.1", chain, "more than 500 names"},
      {"alpha = 0.1", "a" + repeated(".a", 100'000) + " = 1", "nested more than 32 deep"},
      {"alpha = 0.1", "a = " + repeated("[", 100'000), "not valid TOML"},
      {"alpha = 0.1", repeated("# padding\n", 110'000), "larger than the limit"},
      {"y = 4", "y = 1000000000000\nz = 1000000000000", "cells pass the limit"},
      {"steps = 10", "end = 1\ndt = 1e-300", "steps pass the limit"},
  });
}

TEST_CASE("parameters, dt and the grid are defined in any order") {
  const Case problem = with({"time.dt=a * dx^2", "parameters.a=b / nx", "parameters.b=4",
                             "grid.y={points = 'nx + 1', range = [0, '2 * b']}"});
  CHECK(problem.dt == 0.5 / 64);
  CHECK(problem.program.grid.domain.size == Offset{8, 9, 1});
  CHECK(problem.program.grid.axes[1].spacing == 1);
}

TEST_CASE("an end time gives whole steps") {
  CHECK(with({"time.dt=0.1", "time.end=0.1 * 3"}).steps == 3);
  CHECK(with({"time.dt=0.1", "time.end=0.3"}).steps == 3);
  CHECK(with({"time.dt=0.1", "time.end=0.31"}).steps == 4);
  CHECK(with({"time.steps=1e6"}).steps == 1'000'000);
}

TEST_CASE("the grid is the input's shape if it has no axes") {
  const Case problem = with({"grid={boundary = 'reflect'}", "fields.u.initial={file = 'in put.h5'}"});
  CHECK(problem.program.grid.shape() == std::vector<Index>{3, 4});
  CHECK(problem.inputs[0].array.file == "in put.h5");
}

TEST_CASE("the last point is the end of the range") {
  CHECK(with({"grid.x={points = 50, range = [0, 1]}"}).program.grid.coordinate(0, 49) == 1);
}

TEST_CASE("a periodic axis holds for all fields") {
  const Case problem = with({"fields.v.boundary={x_min = 'periodic'}"});
  CHECK(problem.program.grid.domain.periodic == std::array{true, false, false});
  CHECK(refusal(std::string(base), {"fields.v.boundary={x = 'wrap'}", "fields.u.boundary=mirror"})
            .find("makes x periodic") != std::string::npos);
  CHECK(
      with({"grid.x={points = 5, range = [0, 1]}", "grid.boundary.x=periodic"}).warnings.at(0).find("1.25") !=
      std::string::npos);
}

TEST_CASE("overrides are part of the case as run") {
  const Case problem = with({"parameters.alpha=0.30000000000000004", "grid.y.spacing=0.5",
                             "model.update=u = alpha * u  # \"it's\" \\\nu = u"});
  CHECK(problem.program.grid.axes[1].faces[1] == 2);
  CHECK(to_text(load(problem.text).program) == to_text(problem.program));
  CHECK(with({}).text == base);
  CHECK(refusal(std::string(base), {"parameters.alpah=1"})
            .ends_with("no parameter 'alpah'; did you mean 'alpha'?"));
  CHECK(refusal(std::string(base), {"time.step=1"}).ends_with("did you mean 'steps'?"));
  CHECK(refusal(std::string(base), {"time.steps"}).ends_with("expected dotted.key=VALUE"));
}

}  // namespace halocline::test
