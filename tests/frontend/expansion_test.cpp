// Functions, components and loops mean what they would if they were written out.
#include <fmt/format.h>

#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace halocline::test {
namespace {

constexpr auto with_definitions = R"toml([grid]
x = { cells = 5, spacing = 0.5 }
y = 4
boundary = "periodic"
[parameters]
k = 2
c = [[0, 0], [1, 0], [-1, 1]]
w = ["1 / 2", "k / 8", 0.25]
[fields]
u.initial = "1 + random()"
v = { components = "axes", initial = "random()" }
f = { components = 3, initial = "w + random()" }
[derived]
twice = "2 * half"
half = "v / 2"
[functions]
"minmod(a, b)" = "max(min(a, b), 0) + min(max(a, b), 0)"
"slope(q, a)" = "minmod(q - q[a-1], q[a+1] - q)"
"faces(q, a)" = """
s = slope(q, a) / 2
return q + s, q[a+1] - s[a+1]
"""
"plus(a, b)" = "a + b"
"less(a)" = "a - a"
"total(q)" = """
s = 0
for j in 0..k
  s = s + q[j]
end
return s
"""
"wrong(q)" = "q[x+1] + nothing"
"outer(q)" = "2 * wrong(q)"
"ping(q)" = "pong(q)"
"pong(q)" = "ping(q)"
[model]
update = "u = u"
[time]
dt = 0.125
steps = 2
[output]
fields = ["u", "v", "f"]
)toml";

Names as_model(const std::string& model, Names overrides) {
  overrides.push_back((model.find("d/dt") == std::string::npos ? "model.update=" : "model.equations=") +
                      model);
  return overrides;
}

Case with_model(const std::string& model, const Names& overrides = {}) {
  return load(with_definitions, as_model(model, overrides));
}

void check_refused(const std::string& model, const Names& overrides, const std::string& cause) {
  const std::string message = refusal(with_definitions, as_model(model, overrides));
  INFO(model << " gives " << message);
  CHECK(message.find(cause) != std::string::npos);
}

}  // namespace

TEST_CASE("a short form gives the bits of the long one") {
  const std::vector<std::pair<std::string, std::string>> table{
      {"l, r = faces(u, y)\nu = l - r",
       "a, b = u - u[y-1], u[y+1] - u\ns = (max(min(a, b), 0) + min(max(a, b), 0)) / 2\n"
       "l, r = u + s, u[y+1] - s[y+1]\nu = l - r"},
      {"u = plus(u * u, u)", "p = u * u\nu = p + u"},
      {"u = u + less(random())", "u = u"},
      {"u = total(f)", "u = 0 + f_0 + f_1 + f_2"},
      {"f[q] = w[q] * f[2 - q][axes - c[q]] for q in 0..2",
       "f_0, f_1, f_2 = f_2 / 2, f_1[x-1] / 4, f_0[x+1, y-1] / 4"},
      {"for q in 0..k\n f[q] = f[(q + 1) % 3]\nend", "f_0 = f_1\nf_1 = f_2\nf_2 = f_0"},
      {"for q in 0..2\n g[q] = f[q][x - c[q][0], y - c[q, y]]\nend\nv = sum(c[q] * g[q] for q in 0..2)",
       "v_x, v_y = f_1[x-1] - f_2[x+1, y-1], f_2[x+1, y-1]"},
      {"u = sum(c[q][1] * (1 / 0) for q in 0..1) + u", "u = u"},
      {"d/dt v[a] = -diff(u, a) / spacing(a) + index(a) for a in axes",
       "d/dt v_x, v_y = -diff(u, x) / dx + ix, -diff(u, y) / dy + iy"},
      {"d/dt v = g\ng = grad(u)", "d/dt v_x, v_y = diff(u, x), diff(u, y)"},
      {"u = div(u * v) + curl(twice)",
       "u = (diff(u * v_x, x) + diff(u * v_y, y)) + (diff(v_y, x) - diff(v_x, y))"},
      {"u = div(grad(u, 1/2), -1/2)", "u = diff(diff(u, x+1/2), x-1/2) + diff(diff(u, y+1/2), y-1/2)"},
      {"f, u = curl(f), div(f)",
       "f_0, f_1, f_2, u = diff(f_2, y), -diff(f_2, x), diff(f_1, x) - diff(f_0, y), "
       "diff(f_0, x) + diff(f_1, y)"},
      {"u = u + sum(f[q] for q in 2..0)", "u = u"},
      {"u = dot(v, v) + max(f)", "u = (v_x * v_x + v_y * v_y) + max(f_0, f_1, f_2)"},
      {"v = v - mean(v)\nf = u", "v_x, v_y = v_x - mean(v_x), v_y - mean(v_y)\nf_0, f_1, f_2 = u, u, u"},
      {"v = v[t-1, x+1] * (axes == y) + [where(a == x, u, f[9 * (a == x)]) for a in axes]",
       "v_x, v_y = u, v_y[t-1, x+1] + f_0"},
      {"for a in axes\n solve v[a]: v[a] - laplace(v[a]) = u\nend",
       "solve v_x: v_x - laplace(v_x) = u\nsolve v_y: v_y - laplace(v_y) = u"},
      {"repeat 2\n for s in [-1, 1]\n  u = u + u[x+s]\n end\nend",
       "u = u + u[x-1]\nu = u + u[x+1]\nu = u + u[x-1]\nu = u + u[x+1]"},
      {"u = div_grad(f_0, u, arithmetic)",
       "a, b = (f_0 + f_0[x+1]) / 2 * (u[x+1] - u), (f_0 + f_0[y+1]) / 2 * (u[y+1] - u)\n"
       "u = 4 * (a - a[x-1]) + (b - b[y-1])"}};
  for (const auto& [brief, written_out] : table) {
    INFO(brief);
    CHECK(first_difference(run_reference(with_model(brief)), run_reference(with_model(written_out))).empty());
  }
}

TEST_CASE("staggered components take their derivatives half a cell away") {
  const Names staggered{"fields.v.stagger=own"};
  CHECK(first_difference(run_reference(with_model("u = div(v) + curl(v)", staggered)),
                         run_reference(with_model("u = (diff(v_x, x-1/2) + diff(v_y, y-1/2)) + "
                                                  "(diff(v_y, x+1/2) - diff(v_x, y+1/2))",
                                                  staggered)))
            .empty());
  check_refused("v = grad(u)", staggered, "say where this belongs");
  const Case others = with_model("u = u", {"fields.v.stagger=others", "fields.v.y.stagger=[]"});
  CHECK(others.program.named_fields()[1].stagger == Stagger{false, true, false});
  CHECK(others.program.named_fields()[2].stagger == Stagger{});
}

TEST_CASE("outputs have an entry for each component") {
  const Case problem =
      with_model("v = v", {"output.fields=['twice']", "diagnostics.m=mean(f)",
                           "probes.at={ value = 'v', at = { x = 1, y = 1 } }",
                           "sources=[{ field = 'v', value = [1, 2], at = { x = 1.25, y = 0.5 } }]",
                           "fields.v.initial=0", "diagnostics.s=sum(v)"});
  CHECK(problem.program.quantities[1].name == "twice_y");
  CHECK(problem.program.diagnostics[2].name == "m_2");
  CHECK(problem.program.probes[0].name == "at_x");
  const std::vector<double> found = run_reference(problem).diagnostics;
  CHECK(std::vector(found.end() - 2, found.end()) == std::vector<double>{2, 4});
}

TEST_CASE("a parameter in a function or an array compiles nothing new") {
  const auto shape_at = [](const std::string& value) {
    return shape_text(
        with_model("u = scaled(u) + w[1]", {"functions.scaled(q)=k * q", "parameters.k=" + value}).program);
  };
  CHECK(shape_at("3") == shape_at("5"));
}

TEST_CASE("a mistake in a function is shown there, and at each call") {
  std::string text = with_definitions;
  text.replace(text.find("u = u\""), 5, "u = outer(u)");
  CHECK(
      refusal(text) ==
      R"text(case.toml:32: functions.wrong(q): unknown name 'nothing'; a function sees its arguments, and the case's parameters and fields
    "wrong(q)" = "q[x+1] + nothing"
                           ^^^^^^^
case.toml:33: functions.outer(q): 'wrong' is called here
    "outer(q)" = "2 * wrong(q)"
                      ^^^^^^^^
case.toml:37: model.update: 'outer' is called here
    update = "u = outer(u)"
                  ^^^^^^^^)text");
  for (const char* part : {"functions.slope(q, a): this reads 'u' beyond x_", "'slope' is called here"})
    check_refused("u = slope(u, x)", {"grid.boundary={ y = 'wrap' }"}, part);
}

TEST_CASE("mistakes with functions, arrays and loops are named") {
  const std::vector<std::pair<std::string, std::string>> table{
      {"u = ping(u)", "'ping' calls itself"},
      {"nothing = u\nu = wrong(u) + nothing", "unknown name 'nothing'"},
      {"u = slop(u, x)", "did you mean 'slope'"},
      {"u = slope(u)", "expected slope(q, a), but found 1 argument"},
      {"a, b, e = faces(u, x)", "3 names on the left, but 2 values"},
      {"u = v", "'u' takes one value, but gets an array of 2"},
      {"v = v + f", "an array of 2 with one of 3"},
      {"u = f[3]", "no item 3 in an array of 3"},
      {"u = v[z]", "has none for z"},
      {"u = [u, v, u][x]", "an axis alone picks a vector's component"},
      {"u = f[u]", "'u' is none of those"},
      {"u = f[1 / 2]", "must be a whole number"},
      {"g[1] = u\nu = g[0] + g[1]", "has not been assigned"},
      {"u[0] = 1", "has no index"},
      {"v[x+1] = 1", "has no index"},
      {"c = 1", "is a parameter"},
      {"for q in 0..2\n q = 1\nend", "a loop's index"},
      {"for q in 0..2\n u = q", "this 'for' has no 'end'"},
      {"for q in 3\n u = q\nend", "a loop goes over a range"},
      {"u = q for q in 0..1", "assigned twice at once"},
      {"solve v: v = 1", "a solve is for one field"},
      {"u = div(u)", "takes a vector"},
      {"u = div_grad(u, u, 1)", "'harmonic' or 'arithmetic'"},
      {"for q in 0..5000\n u = u\nend", "at most 1000 statements"},
      {"u = sum(u for i in 0..1e12)", "limit of 1000000 values"},
      {"u = sum(u for i in 1..999 for j in 1..999 for l in 1..999)", "limit of 1000000 values"},
      {"g = u\nfor q in 0..99\n g = [g]\nend", "nested more than 8 deep"}};
  for (const auto& [model, cause] : table) check_refused(model, {}, cause);

  const std::vector<std::pair<std::string, std::string>> changes{
      {"fields.v_x={}", "the case has that name already"},
      {"fields.w={}", "a parameter has this name too"},
      {"fields.f.initial=[1, 2]", "a list of 2, but the field has 3 components"},
      {"fields.f.initial=v", "an array of 2, but the field has 3 components"},
      {"fields.f.stagger=own", "named after axes"},
      {"fields.f.components=0", "a number from 1 to 400"},
      {"functions.sin(a)=a", "a built-in function has this name"},
      {"functions.half=1", "its name and its arguments"},
      {"functions.g(a, a)=a", "two arguments"},
      {"functions.g(a)=b = a", "a last line such as"},
      {"functions.plus(a)=a", "another function is called 'plus'"}};
  for (const auto& [change, cause] : changes) check_refused("u = u", {change}, cause);
}

TEST_CASE("functions that double their work at each level are refused quickly") {
  Names functions{"functions.g0(a)=a * a"};
  for (int level = 1; level < 19; ++level)
    functions.push_back(fmt::format("functions.g{0}(a)=g{1}(g{1}(a) + g{1}(a))", level, level - 1));
  check_refused("u = g18(u)", functions, "written out");
}

TEST_CASE("a new word never takes a name from a case") {
  for (const char* word :
       {"for", "in", "end", "return", "axes", "div", "grad", "curl", "dot", "sign", "round", "index",
        "spacing", "hypot", "include", "arithmetic", "components", "functions"}) {
    const auto result_as = [&](const std::string& definition, const std::string& model) {
      INFO(word << ": " << definition << model);
      const std::string text =
          fmt::format("[grid]\nx = 1\n[fields.u]\n{}\n[model]\nupdate = '''{}'''", definition, model);
      return run_reference(load(fmt::format(fmt::runtime(text), word))).fields[0][0];
    };
    CHECK(result_as("[parameters]\n{0} = 3", "u = {0} + 1") == 4);
    CHECK(result_as("[fields.{0}]", "{0} = 3\n{0}, u = 1, {0}[x] + 1") == 4);
    CHECK(result_as("", "{0} = 3\nu = {0}") == 3);
    CHECK(result_as("[derived]\n{0} = 'u + 2'", "u = {0}") == 2);
    CHECK(result_as("[tables.{0}]\nfile = '5 7'", "u = {0}(1)") == 7);
  }
}

TEST_CASE("the short forms of the benchmarks take the same operations") {
  for (const std::string name : {"euler", "d3q19"}) {
    const auto costs = [](const std::string& file) {
      std::vector<std::pair<int, std::size_t>> all;
      for (const Stage& stage :
           load(read_case_file(HALOCLINE_SOURCE_DIR "/bench/" + file + ".toml")).program.step.stages)
        all.emplace_back(stage.cost, stage.taps());
      return all;
    };
    CHECK(costs("programs/" + name + "_short") == costs(name));
  }
}

}  // namespace halocline::test
