// Sources and probes, through the reference evaluator.
#include <fmt/format.h>

#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"

namespace halocline::test {
namespace {

using Values = std::vector<double>;

constexpr auto bare_line = R"toml([grid]
x = 4
[fields]
u = {}
v.initial = "ix + 1"
[model]
update = "u = u"
[time]
dt = 0.5
steps = 1
)toml";

Outcome probed_with(const Names& overrides) { return run_reference(load(bare_line, overrides)); }

Values u_with_source(const std::string& at, const std::string& value, Names overrides = {}) {
  overrides.push_back(fmt::format("sources=[{{field = 'u', at = {}, value = '{}'}}]", at, value));
  return probed_with(overrides).fields[0];
}

Values sampled(const std::string& at, const std::string& value, Names overrides = {}) {
  overrides.insert(overrides.begin(),
                   {"time.steps=0", fmt::format("probes.p={{at = {}, value = '{}'}}", at, value)});
  return probed_with(overrides).probes[0];
}

}  // namespace

TEST_CASE("a source's value is taken at each cell, and shared by multilinear weights") {
  CHECK(u_with_source("{x = 1.75}", "4 * v") == Values{0, 6, 3, 0});
  CHECK(u_with_source("[{x = 1}, {x = 1.5}]", "2") == Values{1, 3, 0, 0});
  CHECK(u_with_source("{x = 0.5}", "1 + t", {"time.steps=2"}) == Values{2.5, 0, 0, 0});
  CHECK(u_with_source("{x = 2}", "x", {"fields.u.stagger=['x']"}) == Values{0, 2, 0, 0});
  CHECK(u_with_source("{x = 1, y = 0.75}", "8", {"grid={x = 2, y = 2}"}) == Values{3, 3, 1, 1});
}

TEST_CASE("a source's weight beyond the last centre wraps, or else goes to the last cell") {
  CHECK(u_with_source("[{x = 0}, {x = 3.75}]", "4") == Values{4, 0, 0, 4});
  CHECK(u_with_source("{x = 3.75}", "4", {"grid.boundary=periodic"}) == Values{1, 0, 0, 3});
}

TEST_CASE("all sources read the model's result, and come before the plain assignments") {
  const std::string twice =
      "sources=[{field = 'v', at.x = 0.5, value = 'v'}, {field = 'v', at.x = 0.5, value = 'v'}]";
  CHECK(probed_with({twice, "model.update=v = 2 * v"}).fields[0] == Values{6, 4, 6, 8});
  CHECK(probed_with({twice, "model.equations=d/dt v = 0\nu = v"}).fields[0] == Values{3, 2, 3, 4});
  CHECK(probed_with({twice, "model.update=u = v[t-1]", "time.steps=2"}).fields ==
        std::vector<Values>{{1, 2, 3, 4}, {9, 2, 3, 4}});
}

TEST_CASE("a source beside a pinned surface leaves it pinned") {
  CHECK(u_with_source("{x = 0.25}", "4", {"grid.x={points = 4}", "grid.boundary={dirichlet = 't'}"}) ==
        Values{0.5, 1, 0, 0.5});
  CHECK(u_with_source("{x = 1}", "4", {"grid.boundary=fixed"}) == Values{0, 2, 0, 0});
  CHECK(u_with_source("{x = 3.5}", "4", {"fields.u={stagger = ['x'], boundary.dirichlet = 0}"}) ==
        Values{0, 0, 2, 0});
}

TEST_CASE("a probe uses the boundary rule beyond the last centre, or else the nearest value") {
  const std::string at = "{x = [0, 1.25, 4]}";
  CHECK(sampled(at, "v") == Values{1, 1.75, 4});
  CHECK(sampled(at, "v", {"fields.v.boundary={dirichlet = 7}"}) == Values{7, 1.75, 7});
  CHECK(sampled(at, "v", {"grid.boundary=periodic"}) == Values{2.5, 1.75, 2.5});
  CHECK(sampled(at, "v", {"fields.v.boundary={dirichlet = 0}", "fields.v.stagger=['x']"}) ==
        Values{0, 1.25, 4});
  CHECK(sampled("{x = 1.5}", "where(ix == 1, v, 0/0)") == Values{2});
}

TEST_CASE("a lattice runs fastest along x, and a probe samples step 0 and every N steps") {
  const Names plane{"grid.y=3"};
  CHECK(sampled("{x = {range = [1, 3], count = 3}, y = [2, 1]}", "x + 10 * y", plane) ==
        Values{21, 22, 23, 11, 12, 13});
  CHECK(sampled("{file = \"Y (m);x\\n2,5;1\\n1;3\"}", "x + 10 * y", plane) == Values{26, 13});
  const Names counting{"model.update=u = u + step", "time.steps=7", "probes.p.every=3"};
  CHECK(sampled("{x = 2}", "u + t", counting) == Values{0, 4.5, 18});
  CHECK(sampled("{x = 2}", "u - u[t-1]", counting) == Values{0, 2, 5});
}

TEST_CASE("no sample is lost when the device's buffer fills") {
  const Values samples = sampled("{x = 2}", "step", {"time.steps=9000"});
  REQUIRE(samples.size() == 9001);
  CHECK(std::ranges::adjacent_find(samples, [](double a, double b) { return b != a + 1; }) == samples.end());
}

}  // namespace halocline::test
