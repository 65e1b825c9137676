#include "plot/limits.hpp"

#include <fmt/format.h>

#include <cmath>

#include "plot/percentile.hpp"

namespace halocline::plot {
namespace {

/// What is known so far of one quantity's values.
struct Survey {
  PanelKind kind = PanelKind::Curves;
  Range extent;
  std::vector<PercentileSearch> searches;
};

void take_in(Survey& survey, const Panel& panel, const Request& request) {
  if (survey.searches.empty()) {
    for (const double percent : request.percentiles) survey.searches.emplace_back(percent);
  }
  survey.kind = panel.kind;
  const bool is_of_sizes = request.percentiles.size() == 1;
  for (const double value : panel.cells.values) {
    if (!std::isfinite(value) || (request.is_logarithmic && value <= 0)) continue;
    survey.extent.include({value, value});
    for (PercentileSearch& search : survey.searches) search.add(is_of_sizes ? std::abs(value) : value);
  }
}

Range about_zero(Range range) {
  const double size = std::max(-range.lo, range.hi);
  return {-size, size};
}

bool is_centred(const Survey& survey, const Request& request) {
  return survey.kind == PanelKind::Gather && !request.is_logarithmic;
}

/// The range that takes in all values.
Range full_range(const Survey& survey, const Request& request) {
  const Range extent = survey.extent;
  if (is_centred(survey, request)) return about_zero(extent);
  if (survey.kind == PanelKind::Curves || extent.lo >= 0 || extent.hi <= 0) return extent;
  // A sign that only rounding has changed is no reason for diverging colours.
  constexpr double noise = 1e-6;
  const double size = about_zero(extent).hi;
  return {-extent.lo > noise * size ? -size : 0, extent.hi > noise * size ? size : 0};
}

Range percentile_range(const Survey& survey, const Request& request) {
  const double upper = survey.searches.back().value();
  if (survey.searches.size() == 1) {
    const Range full = full_range(survey, request);
    return {std::max(-upper, full.lo), std::min(upper, full.hi)};
  }
  const Range range{survey.searches.front().value(), upper};
  return is_centred(survey, request) ? about_zero(range) : range;
}

Limits limits_of(const std::string& quantity, const Survey& survey, const Request& request) {
  if (!request.range.empty()) return {request.range, true};
  if (!survey.searches.empty() && survey.extent.lo < survey.extent.hi) {
    if (const Range range = percentile_range(survey, request); range.lo < range.hi) return {range, true};
    request.warn(fmt::format(
        "so many values of {} are equal that --percentile leaves no range; the scale takes in all of them",
        quantity));
  }
  return {full_range(survey, request), false};
}

}  // namespace

LimitsByQuantity find_limits(const EachPanel& each_panel, const Request& request) {
  std::map<std::string, Survey> surveys;
  for (bool is_known = false; !is_known;) {
    each_panel([&](const Panel& panel) { take_in(surveys[panel.quantity], panel, request); });
    is_known = true;
    for (auto& [quantity, survey] : surveys) {
      for (PercentileSearch& search : survey.searches) {
        search.end_reading();
        is_known = is_known && search.is_known();
      }
    }
  }
  LimitsByQuantity limits;
  for (const auto& [quantity, survey] : surveys) limits[quantity] = limits_of(quantity, survey, request);
  return limits;
}

}  // namespace halocline::plot
