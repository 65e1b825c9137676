#include <cmath>
#include <limits>

#include "math/elementary.hpp"
#include "math/noise.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/dice.hpp"

namespace halocline::test {
namespace {

using Long = long double;

struct Accuracy {
  std::string name;
  double (*ours)(double, double);
  Long (*truth)(Long, Long);
  /// In units in the last place, as docs/language.md states it.
  double bound;
  /// Arguments have random signs, and exponents in this range.
  std::array<int, 2> exponents;
};

std::vector<Accuracy> accuracies() {
  return {{"exp",
           [](double x, double) { return math::exp(x); },
           [](Long x, Long) { return std::exp(x); },
           1,
           {-20, 10}},
          {"log",
           [](double x, double) { return math::log(x); },
           [](Long x, Long) { return std::log(x); },
           1,
           {-1074, 1023}},
          {"sin",
           [](double x, double) { return math::sin(x); },
           [](Long x, Long) { return std::sin(x); },
           1,
           {-20, 46}},
          {"cos",
           [](double x, double) { return math::cos(x); },
           [](Long x, Long) { return std::cos(x); },
           1,
           {-20, 46}},
          {"tan",
           [](double x, double) { return math::tan(x); },
           [](Long x, Long) { return std::tan(x); },
           3,
           {-20, 46}},
          {"tanh",
           [](double x, double) { return math::tanh(x); },
           [](Long x, Long) { return std::tanh(x); },
           3,
           {-40, 10}},
          {"erf",
           [](double x, double) { return math::erf(x); },
           [](Long x, Long) { return std::erf(x); },
           2,
           {-40, 10}},
          {"atan2",
           [](double y, double x) { return math::atan2(y, x); },
           [](Long y, Long x) { return std::atan2(y, x); },
           2,
           {-1074, 1023}},
          {"pow",
           [](double x, double y) { return math::pow(x, y); },
           [](Long x, Long y) { return std::pow(x, y); },
           2,
           {-12, 12}}};
}

double error_in_ulps(double value, Long truth) {
  const auto rounded = static_cast<double>(truth);
  if (std::isnan(rounded) || std::isnan(value)) {
    return std::isnan(rounded) == std::isnan(value) ? 0 : infinity();
  }
  if (std::isinf(rounded) || std::isinf(value)) return value == rounded ? 0 : infinity();
  if (value == 0 && rounded == 0) return std::signbit(value) == std::signbit(rounded) ? 0 : infinity();
  return static_cast<double>(std::abs(value - truth) /
                             (std::nextafter(std::abs(rounded), infinity()) - std::abs(rounded)));
}

}  // namespace

TEST_CASE("elementary functions are within their stated error of long double") {
  for (const auto& [name, ours, truth, bound, exponents] : accuracies()) {
    Dice dice(3);
    double worst = 0;
    for (int trial = 0; trial < (is_full_run() ? 5'000'000 : 200'000); ++trial) {
      const auto [lo, hi] = trial % 2 == 0 ? exponents : std::array{-2, 3};
      std::array<double, 2> at{};
      for (double& argument : at) argument = 2 * dice.fraction() - 1 + 0x1p-54 * dice.fraction();
      for (double& argument : at) argument = std::ldexp(argument, dice.between(lo, hi));
      worst = std::max(worst, error_in_ulps(ours(at[0], at[1]), truth(at[0], at[1])));
    }
    INFO(name);
    CHECK(worst < bound);
  }
}

TEST_CASE("elementary functions have C's special values") {
  constexpr double tiny = std::numeric_limits<double>::denorm_min();
  const std::vector<double> special{0.0,  -0.0, 1,    -1,         2,           -2,
                                    3,    -3,   0.5,  -0.5,       tiny,        -tiny,
                                    1e13, 710,  -746, infinity(), -infinity(), not_a_number()};
  for (const auto& [name, ours, truth, bound, exponents] : accuracies()) {
    for (const double x : special) {
      for (const double y : special) {
        INFO(name << " of " << x << ", " << y);
        REQUIRE(error_in_ulps(ours(x, y), truth(x, y)) < bound);
      }
    }
  }
  CHECK(std::isnan(math::sin(1e15)));
  for (int n = 0; n <= 22; ++n) CHECK(math::pow(10.0, static_cast<double>(n)) == std::pow(10.0, n));
}

TEST_CASE("the remainder is floored and exact") {
  Dice dice(4);
  for (int trial = 0; trial < 100'000; ++trial) {
    const double a = std::ldexp(dice.fraction() - 0.5, dice.between(-10, 70));
    const double b = trial % 2 == 0 ? dice.fraction() - 0.5 : dice.between(1, 9);
    const double rest = std::fmod(a, b);
    REQUIRE(math::mod(a, b) == (rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest));
  }
  CHECK(std::isnan(math::mod(1.0, 0.0)));
  CHECK(math::mod(5.0, infinity()) == 5);
}

TEST_CASE("Philox gives Random123's known answers") {
  const auto words = [](math::Counter c) { return std::array{c.a, c.b, c.c, c.d}; };
  CHECK(words(math::philox({0, 0, 0, 0}, 0)) == words({0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  CHECK(words(math::philox({~0U, ~0U, ~0U, ~0U}, ~0ULL)) ==
        words({0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  CHECK(words(math::philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822)) ==
        words({0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

}  // namespace halocline::test
