#include "core/accumulator.hpp"

#include <cmath>
#include <limits>

#include "tests/support/catch.hpp"
#include "tests/support/dice.hpp"

namespace halocline::test {
namespace {

double reduced(Reduction kind, const std::vector<double>& terms) {
  Accumulator accumulator;
  accumulator.add(kind, terms);
  return accumulator.result(kind);
}

double sum(const std::vector<double>& terms) { return reduced(Reduction::Sum, terms); }

}  // namespace

TEST_CASE("a sum is exact, and rounded once") {
  constexpr double huge = std::numeric_limits<double>::max();
  constexpr double tiny = std::numeric_limits<double>::denorm_min();
  CHECK(sum({}) == 0);
  CHECK(sum({1e100, 1, -1e100}) == 1);
  CHECK(sum({huge, huge, tiny, -huge, -huge}) == tiny);
  CHECK(sum({huge, huge}) == infinity());
  CHECK(sum(std::vector<double>(10, 0.1)) == 1);
  CHECK(sum({1, 0x1p-53}) == 1);
  CHECK(sum({1, 0x1p-53, tiny}) == 1 + 0x1p-52);
  CHECK(sum({-1, -0x1p-53, -tiny}) == -1 - 0x1p-52);
  CHECK(sum({1 + 0x1p-52, 0x1p-53}) == 1 + 0x1p-51);
}

TEST_CASE("the sum of two doubles is what the processor gives") {
  Dice dice(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const int exponent = dice.between(-1080, 960);
    const double a = std::ldexp(dice.fraction() - 0.5, exponent);
    const double b = std::ldexp(dice.fraction() - 0.5, exponent + dice.between(0, 60));
    REQUIRE(sum({a, b}) == a + b);
  }
}

TEST_CASE("a sum does not depend on how it is shared out") {
  Dice dice(2);
  const int spread = GENERATE(0, 20, 200);
  std::vector<double> terms(1001);
  std::vector<Accumulator> parts(7);
  for (double& term : terms) {
    term = std::ldexp(dice.fraction() - 0.5, dice.between(-spread, spread));
    parts[dice.between(0, 6)].add(Reduction::Sum, {&term, 1});
  }
  Accumulator merged;
  for (const Accumulator& part : parts) merged.merge(part);
  CHECK(merged.result(Reduction::Sum) == sum(terms));
  // What is left when the rounded sum is taken off shows every further bit.
  terms.push_back(-sum(terms));
  merged.add(Reduction::Sum, {&terms.back(), 1});
  CHECK(merged.result(Reduction::Sum) == sum(terms));
}

TEST_CASE("reductions pass on what is not finite") {
  CHECK(sum({1, -infinity()}) == -infinity());
  CHECK(std::isnan(sum({infinity(), -infinity()})));
  CHECK(std::isnan(sum({1, not_a_number()})));
  CHECK(std::isnan(reduced(Reduction::Maximum, {1, -not_a_number(), infinity()})));
  CHECK(reduced(Reduction::Maximum, {-3, -infinity(), -2}) == -2);
  CHECK(!std::signbit(reduced(Reduction::Maximum, {0.0, -0.0})));
}

}  // namespace halocline::test
