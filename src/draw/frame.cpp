#include "draw/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace halocline::draw {

double Scale::share(double value) const {
  if (is_logarithmic) return (std::log(value) - std::log(lo)) / (std::log(hi) - std::log(lo));
  return (value / 2 - lo / 2) / (hi / 2 - lo / 2);
}

double Scale::value(double share) const {
  return is_logarithmic ? std::exp(std::lerp(std::log(lo), std::log(hi), share)) : std::lerp(lo, hi, share);
}

Scale linear_scale(std::string title, double lo, double hi, bool widens, const std::string& unit) {
  constexpr double most_intervals = 7;
  constexpr double largest = std::numeric_limits<double>::max();  // a common fill value
  const double size = std::max(std::abs(lo), std::abs(hi));
  if (!(hi - lo > std::max(1e-14 * size, 1e-300))) {
    const double margin = size > 1e-300 ? size / 100 : 1;
    lo = std::max(lo - margin, -largest);
    hi = std::min(hi + margin, largest);
  }
  const double least = hi / most_intervals - lo / most_intervals;
  const double decade = std::floor(std::log10(least));
  double step = 0;
  for (const double factor : {10, 5, 2, 1}) {
    if (factor * std::pow(10, decade) >= least) step = factor * std::pow(10, decade);
  }
  Scale scale{std::move(title), lo, hi};
  if (widens && size < 1e307) {
    scale.lo = std::floor(lo / step + 1e-9) * step;
    scale.hi = std::ceil(hi / step - 1e-9) * step;
  }
  const auto digits = static_cast<int>(
      std::clamp(std::floor(std::log10(std::min(size + step, largest))) - decade + 1, 5.0, 17.0));
  const double first = std::ceil(scale.lo / step - 1e-9);
  for (int k = 0; k < 2 * most_intervals && first + k <= scale.hi / step + 1e-9; ++k) {
    const double value = (first + k) * step + 0.0;  // never -0
    scale.ticks.push_back({value, fmt::format("{:.{}g}{}", value, digits, unit)});
  }
  return scale;
}

Scale logarithmic_scale(std::string title, double lo, double hi, std::span<const double> values) {
  const double margin = std::clamp(std::pow(hi / lo, 0.04), 1.05, 1e10);
  Scale scale{std::move(title), lo / margin, hi * margin, true};
  for (const double value : values) {
    const double share = scale.share(value);
    const std::string label = fmt::format("{:g}", value);
    const double least_gap = std::max(0.06, 0.021 * static_cast<double>(label.size()));
    if (share >= 0 && share <= 1 &&
        (scale.ticks.empty() || share - scale.share(scale.ticks.back().value) >= least_gap))
      scale.ticks.push_back({value, label});
  }
  return scale;
}

Scale thinned(Scale scale, double length, bool is_horizontal) {
  if (scale.ticks.size() < 2) return scale;
  const double room = is_horizontal ? scale_width(scale) - 32 : 22;
  const double apart =
      length * std::abs(scale.share(scale.ticks[1].value) - scale.share(scale.ticks[0].value));
  const auto every = static_cast<std::ptrdiff_t>(std::ceil(room / std::max(apart, 1.0)));
  // Zero stays, if it is there.
  const auto zero = std::ranges::find(scale.ticks, 0.0, &Tick::value);
  std::vector<Tick> kept;
  for (auto k = zero == scale.ticks.end() ? 0 : (zero - scale.ticks.begin()) % every;
       k < std::ssize(scale.ticks); k += every)
    kept.push_back(scale.ticks[k]);
  scale.ticks = std::move(kept);
  return scale;
}

double text_width(const std::string& text, double size) {
  return 0.56 * size * static_cast<double>(text.size());
}

double scale_width(const Scale& scale) {
  double widest = 0;
  for (const Tick& tick : scale.ticks) widest = std::max(widest, text_width(tick.label));
  return widest + 44;
}

void add_title(Figure& figure, const std::string& title, double left) {
  const double size = std::clamp((figure.width - left - 8) / text_width(title + " ", 1), 9.0, 15.0);
  figure.shapes.emplace_back(Label{{left, 20}, title, Anchor::Start, std::floor(size)});
}

void add_grid_lines(Figure& figure, const Frame& frame) {
  for (const Tick& tick : frame.y.ticks) {
    const double y = frame.at({frame.x.lo, tick.value}).y;
    figure.shapes.emplace_back(Stroke{{{frame.place.left, y}, {frame.place.right, y}}, faint});
  }
}

void add_scales(Figure& figure, const Frame& frame) {
  const auto [left, top, right, bottom] = frame.place;
  std::vector<Shape>& shapes = figure.shapes;
  shapes.emplace_back(Stroke{{{left, top}, {left, bottom}, {right, bottom}}});
  for (const auto& [value, label] : frame.x.ticks) {
    const double x = frame.at({value, frame.y.lo}).x;
    shapes.emplace_back(Stroke{{{x, bottom}, {x, bottom + 5}}});
    shapes.emplace_back(Label{{x, bottom + 16}, label, Anchor::Middle});
  }
  for (const auto& [value, label] : frame.y.ticks) {
    const double y = frame.at({frame.x.lo, value}).y;
    shapes.emplace_back(Stroke{{{left - 5, y}, {left, y}}});
    shapes.emplace_back(Label{{left - 9, y}, label, Anchor::End});
  }
  shapes.emplace_back(Label{{(left + right) / 2, bottom + 38}, frame.x.title, Anchor::Middle});
  shapes.emplace_back(
      Label{{left - scale_width(frame.y) + 16, (top + bottom) / 2}, frame.y.title, Anchor::Middle, 13, true});
}

}  // namespace halocline::draw
