// The functions that are expressions of others, against the C library's in long double.
#include <cmath>

#include "frontend/composed.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/dice.hpp"

namespace halocline::test {
namespace {

double composed_at(std::string_view name, double a, double b = 0) {
  Graph graph;
  const auto number = [&](double value) { return Formula(graph, graph.constant(value)); };
  return graph[std::ranges::find(composed_functions(), name, &ComposedFunction::name)
                   ->build(number(a), number(b))
                   .node()]
      .value;
}

}  // namespace

TEST_CASE("composed functions are as accurate as the docs say") {
  using Wide = long double;
  struct Claim {
    std::string name;
    Wide (*truth)(Wide, Wide);
    double units_in_last_place;
    int least_exponent;
    int most_exponent;
  };
  const std::vector<Claim> claims{{"ceil", [](Wide a, Wide) { return std::ceil(a); }, 0, -4, 60},
                                  {"round", [](Wide a, Wide) { return std::rint(a); }, 0, -4, 60},
                                  {"atan", [](Wide a, Wide) { return std::atan(a); }, 2, -30, 30},
                                  {"asin", [](Wide a, Wide) { return std::asin(a); }, 3, -9, -1},
                                  {"acos", [](Wide a, Wide) { return std::acos(a); }, 3, -9, -1},
                                  {"cosh", [](Wide a, Wide) { return std::cosh(a); }, 3, -20, 8},
                                  {"sinh", [](Wide a, Wide) { return std::sinh(a); }, 5, -20, 8},
                                  {"log10", [](Wide a, Wide) { return std::log10(a); }, 3, -900, 900},
                                  {"hypot", [](Wide a, Wide b) { return std::hypot(a, b); }, 2, -1000, 1000}};
  Dice dice(seeds(1, 1)[0]);
  for (const auto& [name, truth, bound, least, most] : claims) {
    double worst = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      const double a = std::ldexp(1 + dice.fraction(), dice.between(least, most)) *
                       (name == "log10" ? 1 : dice.pick<int>({-1, 1}));
      const double b = a * (4 * dice.fraction() - 2);
      const Wide exact = truth(a, b);
      const Wide unit = std::ldexp(Wide{1}, exact == 0 ? 0 : std::ilogb(exact) - 52);
      const auto error = static_cast<double>(std::abs(composed_at(name, a, b) - exact) / unit);
      worst = error <= worst ? worst : error;
    }
    INFO(name);
    CHECK(worst <= bound);
  }
}

TEST_CASE("composed functions are right at their special values") {
  for (const double a : {0.5, 1.5, 2.5, -0.5, -2.5, -0.0, 0.49999999999999994, 0x1p52 + 1, infinity()})
    CHECK(to_bits(composed_at("round", a)) == to_bits(std::rint(a)));
  for (int power = -22; power <= 22; ++power) CHECK(composed_at("log10", std::pow(10.0, power)) == power);
  CHECK(composed_at("log10", 0) == -infinity());
  CHECK(composed_at("sign", -1e-300) + 2 * composed_at("sign", infinity()) + composed_at("sign", 0) == 1);
  CHECK(composed_at("asin", 1) == std::asin(1.0));
  CHECK(composed_at("acos", 1) == 0);
  CHECK(composed_at("hypot", 3e300, -4e300) == 5e300);
  CHECK(composed_at("hypot", 0, 0) == 0);
  CHECK(std::isfinite(composed_at("cosh", 710)));
  CHECK(composed_at("sinh", -infinity()) == -infinity());
  CHECK(std::isnan(composed_at("asin", 1.5)));
  for (const ComposedFunction& function : composed_functions())
    CHECK(std::isnan(composed_at(function.name, not_a_number())));
}

}  // namespace halocline::test
