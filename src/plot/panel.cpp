#include "plot/panel.hpp"

#include <cmath>

#include "draw/heat_map.hpp"

namespace halocline::plot {
namespace {

draw::Scale axis_scale(const Axis& axis) {
  draw::Scale scale =
      draw::linear_scale(axis.title, std::min(axis.from, axis.to), std::max(axis.from, axis.to), false);
  if (axis.from > axis.to) std::swap(scale.lo, scale.hi);
  return scale;
}

draw::Scale decades_scale(const std::string& title, Range range) {
  if (range.empty()) range = {1, 10};
  range = {std::clamp(range.lo, 1e-290, 1e290), std::clamp(range.hi, 1e-290, 1e290)};
  const double decades = std::log10(range.hi) - std::log10(range.lo);
  std::vector<double> ticks;
  for (const draw::Tick& tick : draw::linear_scale("", range.lo / 1.05, range.hi * 1.05, false).ticks) {
    if (decades < 1) ticks.push_back(tick.value);
  }
  const int every = 1 + static_cast<int>(decades / 8);
  for (int power = -300 / every * every; power < 300 && decades >= 1; power += every) {
    for (const double factor : {1, 2, 5}) {
      if (factor == 1 || decades < 3) ticks.push_back(factor * std::pow(10.0, power));
    }
  }
  return draw::logarithmic_scale(title, range.lo, range.hi, ticks);
}

draw::Scale value_scale(const Panel& panel, Range range, const Request& request) {
  const bool is_given = !request.range.empty();
  if (is_given) range = request.range;
  if (request.is_logarithmic) return decades_scale(panel.quantity, range);
  if (range.empty()) range = {0, 1};
  if (!is_given && panel.curves.empty() && range.lo < 0 && range.hi > 0) {
    // A sign that only rounding has changed is no reason for diverging colours.
    constexpr double noise = 1e-6;
    const double size = std::max(-range.lo, range.hi);
    range = {-range.lo > noise * size ? -size : 0, range.hi > noise * size ? size : 0};
  }
  return draw::linear_scale(panel.quantity, range.lo, range.hi, !is_given && !panel.curves.empty());
}

}  // namespace

void add_curve(Panel& panel, std::string name, std::span<const double> x, std::span<const double> y) {
  constexpr Index most_stretches = 2000;
  Range across = panel.curves.empty() ? Range{} : Range{panel.x.from, panel.x.to};
  draw::Series& curve = panel.curves.emplace_back(draw::Series{
      .name = std::move(name), .colour = draw::palette[panel.curves.size() % draw::palette.size()]});
  for (const Box& stretch :
       tiles({{}, {std::ssize(y), 1, 1}}, {ceil_div(std::ssize(y), most_stretches), 1, 1})) {
    const auto values = y.subspan(stretch.lo[0], stretch.size()[0]);
    const auto [least, most] = std::ranges::minmax_element(values);
    for (auto value = values.begin(); value != values.end(); ++value) {
      const double at = x[stretch.lo[0] + (value - values.begin())];
      if (!std::isfinite(at)) continue;
      across.include({at, at});
      if (value == least || value == most) curve.points.push_back({at, *value});
    }
  }
  if (!across.empty()) panel.x = {panel.x.title, across.lo, across.hi};
}

Range range_of(const Panel& panel, bool is_logarithmic) {
  Range range;
  const auto include = [&](double value) {
    if (std::isfinite(value) && (!is_logarithmic || value > 0)) range.include({value, value});
  };
  std::ranges::for_each(panel.values, include);
  for (const draw::Series& curve : panel.curves)
    std::ranges::for_each(curve.points, include, &draw::Point::y);
  return range;
}

draw::Figure to_figure(Panel panel, Range range, const Request& request) {
  constexpr double plot_width = 470;
  draw::Scale value = value_scale(panel, range, request);
  if (panel.curves.empty()) {
    return draw::to_figure(draw::HeatMap{panel.title, axis_scale(panel.x), axis_scale(panel.y),
                                         std::move(value), panel.columns, std::move(panel.values)});
  }
  return draw::to_figure(draw::Chart{panel.title, draw::thinned(axis_scale(panel.x), plot_width, true),
                                     std::move(value), std::move(panel.curves)},
                         600);
}

}  // namespace halocline::plot
