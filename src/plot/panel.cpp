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

draw::Scale decades_scale(const std::string& title, const Limits& limits) {
  Range range = limits.range.empty() ? Range{1, 10} : limits.range;
  range = {std::clamp(range.lo, 1e-290, 1e290), std::clamp(range.hi, 1e-290, 1e290)};
  const double decades = std::log10(range.hi) - std::log10(range.lo);
  const double margin = limits.is_exact ? 1 : 1.05;
  std::vector<double> ticks;
  for (const draw::Tick& tick : draw::linear_scale("", range.lo / margin, range.hi * margin, false).ticks) {
    if (decades < 1) ticks.push_back(tick.value);
  }
  const int every = 1 + static_cast<int>(decades / 8);
  for (int power = -300 / every * every; power < 300 && decades >= 1; power += every) {
    for (const double factor : {1, 2, 5}) {
      if (factor == 1 || decades < 3) ticks.push_back(factor * std::pow(10.0, power));
    }
  }
  draw::Scale scale = draw::logarithmic_scale(title, range.lo, range.hi, ticks);
  if (limits.is_exact && decades > 0) {
    scale.lo = range.lo;
    scale.hi = range.hi;
    std::erase_if(scale.ticks, [&](const draw::Tick& tick) {
      return std::abs(scale.share(tick.value) - 0.5) > 0.5 + 1e-9;
    });
  }
  return scale;
}

draw::Scale value_scale(const Panel& panel, const Limits& limits, bool is_logarithmic) {
  if (is_logarithmic) return decades_scale(panel.quantity, limits);
  const Range range = limits.range.empty() ? Range{0, 1} : limits.range;
  return draw::linear_scale(panel.quantity, range.lo, range.hi,
                            !limits.is_exact && panel.kind == PanelKind::Curves);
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
      panel.cells.values.push_back(*value);
      if (value == least || value == most) curve.points.push_back({at, *value});
    }
  }
  if (!across.empty()) panel.x = {panel.x.title, across.lo, across.hi};
}

void point_y(Panel& panel, Direction direction) {
  if ((panel.y.from < panel.y.to) == (direction == Direction::Up)) return;
  std::swap(panel.y.from, panel.y.to);
  auto& [columns, values] = panel.cells;
  std::ranges::reverse(values);
  for (auto row = values.begin(); row != values.end(); row += columns) std::reverse(row, row + columns);
}

draw::Figure to_figure(Panel panel, const Limits& limits, const Request& request,
                       std::optional<double> zoom) {
  constexpr double plot_width = 470;
  draw::Scale value = value_scale(panel, limits, request.is_logarithmic);
  if (panel.kind != PanelKind::Curves) {
    return draw::to_figure(
        draw::HeatMap{panel.title, axis_scale(panel.x), axis_scale(panel.y), std::move(value),
                      std::move(panel.cells), request.is_grey, panel.kind == PanelKind::Field},
        zoom);
  }
  if (request.vertical == Direction::Down) std::swap(value.lo, value.hi);
  return draw::to_figure(draw::Chart{panel.title, draw::thinned(axis_scale(panel.x), plot_width, true),
                                     std::move(value), std::move(panel.curves)},
                         600);
}

}  // namespace halocline::plot
