#include "plot/coordinates.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/error.hpp"

namespace halocline::plot {

bool is_even(std::span<const double> coordinates) {
  const double spacing =
      (coordinates.back() - coordinates.front()) / static_cast<double>(coordinates.size() - 1);
  double expected = coordinates.front() - spacing;
  return std::ranges::all_of(
      coordinates, [&](double at) { return std::abs(at - (expected += spacing)) < std::abs(spacing) / 4; });
}

void check_within(double at, double least, double most, Index count, const std::string& array,
                  const std::string& axis) {
  const double half_a_cell = count > 1 ? 0.51 * (most - least) / static_cast<double>(count - 1) : 0.5;
  if (std::isnan(at) || at < least - half_a_cell || at > most + half_a_cell) {
    throw InputError(fmt::format("--slice: {:g} is outside {}, whose {} runs from {:g} to {:g}", at, array,
                                 axis, least, most));
  }
}

Index nearest_cell(std::span<const double> coordinates, double at, const std::string& array,
                   const std::string& axis) {
  const auto [least, most] = std::ranges::minmax(coordinates);
  check_within(at, least, most, std::ssize(coordinates), array, axis);
  return std::ranges::min_element(coordinates, {}, [&](double one) { return std::abs(one - at); }) -
         coordinates.begin();
}

}  // namespace halocline::plot
