// Polynomial walls, walls that read fields, and regions.
#include <fmt/format.h>

#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"
#include "tests/support/trials.hpp"

namespace halocline::test {
namespace {

/// Solves for a wave on [0, 1], whose derivative that sets the rule's error is largest at the face.
double error_of(const std::string& layout, const std::string& kind, int order, int cells, bool at_low_face) {
  const std::string exact =
      fmt::format("{}(3 * {})", kind == "dirichlet" ? "cos" : "sin", at_low_face ? "s" : "(1 - s)");
  const std::map<std::string, std::string> values{
      {"dirichlet", "1"}, {"neumann", "-3"}, {"robin", "{ a = 0.5, b = 1, c = -3 }"}};
  const std::string text = fmt::format(
      R"toml([grid]
x = {{ {0}, range = [0, 1] }}
[functions]
"exact(s)" = "{6}"
[fields.u]
stagger = [{1}]
solver.tolerance = 1e-14
boundary.default = {{ dirichlet = "exact(x)", order = 8 }}
boundary.{2} = {{ {3} = {4}, order = {5} }}
[model]
order = 8
update = "solve u: laplace(u) = -9 * exact(x)"
[diagnostics]
error = "maximum(abs(u - exact(x)))"
)toml",
      layout == "points" ? fmt::format("points = {}", cells + 1) : fmt::format("cells = {}", cells),
      layout == "staggered" ? "'x'" : "", at_low_face ? "x_min" : "x_max", kind, values.at(kind), order,
      exact);
  return run_reference(load(text)).diagnostics.back();
}

constexpr auto wall_line = R"toml([grid]
x = 4
[fields]
k.initial = "10 * (ix + 1)"
u = { initial = "(ix + 1)^2", boundary = "nearest" }
[model]
update = "u = u[x-1]"
)toml";

std::vector<double> line_after(const Names& overrides) {
  return run_reference(load(wall_line, overrides)).fields[0];
}

std::string random_walls(unsigned seed) {
  Dice dice(seed);
  const int dims = dice.between(1, 3);
  const auto rule = [&](const std::string& own) {
    const auto value = dice.pick<std::string>({"0", "'0.3 * sin(t + x)'", "'k'", "'0.1 * k * cos(t)'"});
    const auto order = dice.pick<std::string>({"", ", order = 2", ", order = 3", ", order = 4"});
    return dice.pick<std::string>({"{ dirichlet = " + value + order + " }",
                                   "{ neumann = " + value + order + " }",
                                   "{ neumann = '-0.1 * " + own + "^2'" + order + " }",
                                   "{ robin = { a = 'k', b = 2, c = " + value + " }" + order + " }",
                                   fmt::format("{{ extrapolate = {} }}", dice.between(0, 2)), "'mirror'",
                                   "{ constant = " + value + " }"});
  };
  std::string grid;
  std::string rules;
  std::string at;
  for (int axis = 0; axis < dims; ++axis) {
    const std::string_view name = axis_names[axis];
    grid += fmt::format("{} = {{ {} = {} }}\n", name, axis > 0 && dice.one_in(2) ? "points" : "cells",
                        dice.between(9, axis == 0 ? 70 : 20));
    rules += fmt::format("boundary.{0}_min = {1}\nboundary.{0}_max = {2}\n", name, rule("u"), rule("u"));
    at += fmt::format("{}{} = {}", axis > 0 ? ", " : "", name, axis == 0 ? 0.1 : 2.3);
  }
  const std::string_view last = axis_names[dims - 1];
  return fmt::format(
      R"toml(precision = "{precision}"
[grid]
{grid}boundary = {{ extrapolate = 1 }}
[fields.k]
initial = "1 + 0.2 * random()"
[fields.u]
initial = "random()"
stagger = [{stagger}]
{rules}
[fields.memory]
initial = "random()"
region = {{ x_min = {low}, {last}_max = {high} }}
[model]
order = {order}
update = """
memory = 0.5 * memory{moved} + 0.1 * {function}(diff(u, {last}))
u = u + 0.02 * laplace(u) + 0.01 * diff(k * diff(u, x), {last}) + 0.1 * memory
"""
[[sources]]
field = "{source}"
value = "0.1 * u[x-1]"
at = {{ {at} }}
[probes.edge]
value = "u"
at = {{ {at} }}
[time]
steps = 4
[diagnostics]
total = "sum(diff(u, x)^2 + memory)"
)toml",
      fmt::arg("precision", dice.one_in(2) ? "f32" : "f64"), fmt::arg("grid", grid), fmt::arg("rules", rules),
      fmt::arg("stagger", dice.one_in(3) ? "'x'" : ""), fmt::arg("low", dice.between(0, 5)),
      fmt::arg("high", dice.between(1, 5)), fmt::arg("last", last), fmt::arg("order", dice.one_in(3) ? 4 : 2),
      fmt::arg("moved", dice.one_in(3) ? "[x+1]" : ""), fmt::arg("source", dice.one_in(3) ? "memory" : "u"),
      fmt::arg("function", dice.pick<std::string>({"sign", "round", "atan", "ceil", "sinh"})),
      fmt::arg("at", at));
}

/// Waves with memory near some faces, which is read only at its own cell.
std::string random_layers(Dice& dice, int dims) {
  std::string grid;
  std::string region = fmt::format("{}_max = {}", axis_names[dims - 1], dice.between(1, 7));
  std::string at;
  std::string rules = "default = { constant = 0 }";
  for (int axis = 0; axis < dims; ++axis) {
    const std::string_view name = axis_names[axis];
    grid += fmt::format("{} = {}\n", name, axis == 0 ? dice.between(100, 140) : dice.between(30, 40));
    at += fmt::format("{}{} = 28.7", axis > 0 ? ", " : "", name);
    if (axis == dims - 1) break;
    dice.one_in(3) ? rules += fmt::format(", {} = 'periodic'", name)
                   : region += fmt::format(", {} = {}", name, dice.between(1, 9));
  }
  return fmt::format(R"toml(precision = "{}"
[grid]
{}boundary = {{ {} }}
[fields]
p.initial = "random()"
v = {{ components = "axes", stagger = "own" }}
memory = {{ components = "axes", stagger = "own", initial = "random()", region = {{ {} }} }}
last.region.{}_min = 5
[model]
update = """
memory = exp(-0.01 * axes^2) * memory / (1 + p^2) - 0.1 * grad(p, 1/2)
v = v - 0.3 * (grad(p, 1/2) + memory)
last = 0.5 * last + div(v)
p = p - 0.3 * (div(v) + last)
"""
[[sources]]
field = "memory_x"
value = 1
at = {{ {at} }}
[probes.within]
value = "memory_x + p"
at = {{ {at} }}
[time]
steps = 4
)toml",
                     dice.one_in(2) ? "f32" : "f64", grid, rules, region, axis_names[dims - 1],
                     fmt::arg("at", at));
}

void check_layers_when_staged(Trials trials, const std::vector<unsigned>& chosen, int ranks) {
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    Dice dice(seed);
    const int dims = 3 - static_cast<int>(seed % 3);
    trials.set_case(random_layers(dice, dims));
    const std::string scheme = dims == 1 || (dims == 2 && dice.one_in(2)) ? "sheet" : "staged";
    trials.check_tile(ranks, {.depth = dice.between(1, 2)},
                      fmt::format("{},cells={},rows={},warps=4,columns=8,bands=4", scheme,
                                  dice.pick<int>({1, 2, 4}), dice.between(1, 2)));
  }
}

void check_random_walls(Trials trials, const std::vector<unsigned>& chosen,
                        const std::vector<int>& rank_counts) {
  for (const unsigned seed : chosen) {
    INFO("seed " << seed);
    const Outcome& expected = trials.set_case(random_walls(seed));
    CHECK(std::ranges::all_of(expected.diagnostics, [](double value) { return std::isfinite(value); }));
    for (const int ranks : rank_counts) trials.check_every_depth(ranks, 2, {}, 1);
  }
}

}  // namespace

TEST_CASE("each rule converges at its own order") {
  for (const char* layout : {"cells", "points", "staggered"}) {
    for (const char* kind : {"dirichlet", "neumann", "robin"}) {
      for (const int order : {2, 4, 6, 8}) {
        for (const bool is_low : {true, false}) {
          const int cells = order == 8 ? 24 : 40;
          const double measured = std::log2(error_of(layout, kind, order, cells, is_low) /
                                            error_of(layout, kind, order, 2 * cells, is_low));
          INFO(fmt::format("{} {} at order {}, low face {}", layout, kind, order, is_low));
          CHECK(std::abs(measured - order) < 0.3);
        }
      }
    }
  }
}

TEST_CASE("extrapolation, and a rule that reads its field, converge as they should") {
  constexpr auto growing = R"toml([grid]
x = {{ {} = {}, range = [0, 1] }}
[fields.u]
initial = "exp(x)"
[diagnostics]
error = "maximum(abs(u - exp(x + t)))"
)toml";
  const auto order_of = [&](const std::string& layout, const Names& overrides) {
    const auto error_on = [&](int cells) {
      const std::string text = fmt::format(growing, layout, cells + (layout == "points" ? 1 : 0));
      return run_reference(load(text, overrides)).diagnostics.back();
    };
    return std::log2(error_on(20) / error_on(40));
  };
  for (const int degree : {0, 1, 2, 3, 5}) {
    const Names moved{fmt::format("fields.u.boundary.default.extrapolate={}", degree),
                      "model.update=u = u[x+1]", "time={ dt = 'dx', steps = 1 }"};
    CHECK(std::abs(order_of("cells", moved) - (degree + 1)) < 0.3);
  }
  const auto heated = [](int order) -> Names {
    return {fmt::format("fields.u.boundary={{ neumann = '(2 * x - 1) * u', order = {} }}", order),
            "model={ order = 4, equations = 'd/dt u = laplace(u)' }",
            "time={ dt = '0.2 * dx^2', end = 0.1 }"};
  };
  CHECK(std::abs(order_of("cells", heated(2)) - 1) < 0.3);
  CHECK(std::abs(order_of("points", heated(2)) - 2) < 0.3);
  CHECK(std::abs(order_of("points", heated(4)) - 4) < 0.3);
}

TEST_CASE("extrapolation continues a polynomial of its degree") {
  CHECK(line_after({"fields.u.boundary={ extrapolate = 0 }"})[0] == 1);
  CHECK(line_after({"fields.u.boundary={ extrapolate = 1 }"})[0] == -2);
  CHECK(line_after({"fields.u.boundary={ extrapolate = 2 }", "model.update=u = u[x-3]"}) ==
        std::vector<double>{4, 1, 0, 1});
  CHECK(line_after({"fields.u.boundary={ extrapolate = 3 }", "model.update=u = u[x+2]"}) ==
        std::vector<double>{9, 16, 25, 36});
}

TEST_CASE("a rule reads the field and a coefficient next to its face") {
  CHECK(line_after({"fields.u.boundary={ neumann = '-0.5 * u^2' }", "model.update=u = u[x+2]"}) ==
        std::vector<double>{9, 16, 16 - 128, 9 - 3 * 128});
  CHECK(line_after({"fields.u.boundary={ dirichlet = 'k' }"})[0] == 19);
  CHECK(line_after({"fields.u.boundary={ dirichlet = 'k' }", "grid.x={ points = 4 }"}) ==
        std::vector<double>{10, 10, 4, 40});
  const Case probed =
      load(wall_line, {"fields.u.boundary={ dirichlet = 'k + t' }", "probes.wall={ value = 'u', at.x = 4 }"});
  CHECK(run_reference(probed).probes[0] == std::vector<double>{40, 41});
  const std::vector<double> solved =
      line_after({"fields.u.boundary={ dirichlet = 'k' }", "model.update=solve u: laplace(u) = 0"});
  CHECK(std::abs(solved[0] - 13.75) < 1e-6);
}

TEST_CASE("a wall reads a coefficient that the case lists after its field") {
  CHECK(line_after({"fields.u.boundary={ dirichlet = 'later' }", "grid.x={ points = 4 }",
                    "fields.later.initial=7 + k"})[1] == 17);
}

TEST_CASE("a field is 0 outside its region") {
  CHECK(line_after({"fields.u.region={ x_min = 2, x_max = 1 }"}) == std::vector<double>{1, 1, 0, 0});
  CHECK(line_after({"fields.u.region={ x = 1 }", "model.update=u = u + 1",
                    "sources=[{ field = 'u', value = 10, at.x = 1 }]"}) == std::vector<double>{7, 0, 0, 17});
}

TEST_CASE("mistakes in walls and regions are named") {
  const std::vector<std::pair<Names, std::string>> table{
      {{"fields.u.boundary={ neumann = 0, order = 6 }"}, "reads 6 cells, but the grid has only 4"},
      {{"fields.u.boundary={ neumann = 0, order = 9 }"}, "passes the limit of 8"},
      {{"fields.u.boundary={ constant = 0, order = 2 }"}, "an order is for"},
      {{"fields.u.boundary={ neumann = 'k' }", "model.update=k = u[x+1]"}, "the model assigns 'k'"},
      {{"fields.u.boundary={ dirichlet = 'u' }", "grid.x={ points = 4 }"}, "its value cannot read it"},
      {{"fields.u.boundary={ neumann = 'u' }", "model.update=solve u: laplace(u) = 1"},
       "write it as a robin rule"},
      {{"fields.u.region={ y = 1 }"}, "unknown key 'y'"},
      {{"fields.u.region={ x = 1 }", "fields.u.boundary=wrap"}, "x is periodic"},
      {{"fields.u.region={ x = 1 }", "model.update=solve u: u = 1"}, "covers the whole grid"}};
  for (const auto& [overrides, cause] : table) {
    const std::string message = refusal(wall_line, overrides);
    INFO(message);
    CHECK(message.find(cause) != std::string::npos);
  }
}

TEST_CASE("walls and regions give the same bits in CPU code", "[.][ranks][walls-ranks]") {
  check_random_walls(Trials(real(BackendKind::Cpu)), seeds(3, 40), {1, 6});
  check_layers_when_staged(Trials(real(BackendKind::Cpu)), seeds(3, 30), 4);
}

TEST_CASE("walls and regions give the same bits on the emulated GPU", "[.][emulated][walls-emulated]") {
  check_random_walls(Trials(emulated_machine), seeds(2, 30), {1});
  check_layers_when_staged(Trials(emulated_machine), seeds(3, 30), 1);
}

TEST_CASE("walls and regions give the same bits on a GPU", "[.][gpu-ranks][gpu-walls]") {
  check_random_walls(Trials(real(BackendKind::Cuda)), seeds(6, 40), {1, 3});
  for (const int ranks : {1, 3})
    check_layers_when_staged(Trials(real(BackendKind::Cuda)), seeds(6, 30), ranks);
}

}  // namespace halocline::test
