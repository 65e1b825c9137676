#include "draw/chart.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace halocline::draw {
namespace {

void add_line(Figure& figure, const Series& series, std::vector<Point> points) {
  constexpr std::array dashes{0.0, 6.0, 2.0};
  if (points.size() == 1) figure.shapes.emplace_back(Disc{points[0], 2, series.colour});
  if (points.size() > 1)
    figure.shapes.emplace_back(
        Stroke{std::move(points), series.colour, 1.75, dashes[static_cast<int>(series.style)]});
}

void add_marker(Figure& figure, const Series& series, Point at) {
  constexpr double radius = 4.5;
  if (series.style == Style::Crosses) {
    for (const double slope : {-radius, radius})
      figure.shapes.emplace_back(
          Stroke{{{at.x - radius, at.y - slope}, {at.x + radius, at.y + slope}}, series.colour, 2});
    return;
  }
  figure.shapes.emplace_back(Disc{at, radius, series.colour});
  if (series.style == Style::Rings) figure.shapes.emplace_back(Disc{at, radius - 1.5, paper});
}

void add_curve(Figure& figure, const Frame& frame, const Series& series) {
  std::vector<Point> stretch;
  for (const Point& value : series.points) {
    if (const double share = frame.y.share(value.y); share >= -1e-6 && share <= 1 + 1e-6) {
      stretch.push_back(frame.at(value));
    } else {
      add_line(figure, series, std::exchange(stretch, {}));
    }
  }
  add_line(figure, series, std::move(stretch));
}

void add_markers(Figure& figure, const Frame& frame, const Series& series) {
  for (std::size_t k = 0; k < series.ranges.size(); ++k) {
    const auto end = [&](int which) {
      return frame.at({series.points[k].x, std::clamp(series.ranges[k][which], frame.y.lo, frame.y.hi)});
    };
    const Point low = end(0);
    const Point high = end(1);
    figure.shapes.emplace_back(Stroke{
        {{low.x - 3, low.y}, {low.x + 3, low.y}, low, high, {high.x - 3, high.y}, {high.x + 3, high.y}},
        series.colour});
  }
  for (const Point& value : series.points) add_marker(figure, series, frame.at(value));
}

void add_bars(Figure& figure, const Frame& frame, const Series& series, std::map<double, double>& heights) {
  for (const auto& [x, y] : series.points) {
    const Point foot = frame.at({x - 0.35, heights[x]});
    const Point head = frame.at({x + 0.35, heights[x] += y});
    figure.shapes.emplace_back(Patch{{foot.x, head.y, head.x, foot.y}, series.colour});
  }
}

/// The figure grows to hold it.
void add_legend(Figure& figure, const std::vector<Series>& all, double left) {
  constexpr double line_height = 20;
  double x = figure.width;
  for (const Series& series : all) {
    if (series.name.empty() || series.points.empty()) continue;
    const double width = 30 + text_width(series.name) * 0.9 + 14;
    if (x + width > figure.width) {
      x = left;
      figure.height += line_height;
    }
    const double y = figure.height - 14;
    if (series.style == Style::Bars) {
      figure.shapes.emplace_back(Patch{{x + 8, y - 6, x + 24, y + 6}, series.colour});
    } else if (series.style <= Style::Dotted) {
      add_line(figure, series, {{x, y}, {x + 24, y}});
    } else {
      add_marker(figure, series, {x + 16, y});
    }
    figure.shapes.emplace_back(Label{{x + 30, y}, series.name});
    x += width;
  }
}

}  // namespace

Figure to_figure(const Chart& chart, double width, double height) {
  Figure figure{width, height, chart.title};
  const Frame frame{{scale_width(chart.y), 44, width - 28, height - 56}, chart.x, chart.y};
  add_title(figure, chart.title, frame.place.left);
  add_grid_lines(figure, frame);
  std::map<double, double> heights;
  for (const Series& series : chart.series) {
    if (series.style == Style::Bars) {
      add_bars(figure, frame, series, heights);
    } else if (series.style <= Style::Dotted) {
      add_curve(figure, frame, series);
    } else {
      add_markers(figure, frame, series);
    }
  }
  add_scales(figure, frame);
  add_legend(figure, chart.series, frame.place.left);
  return figure;
}

}  // namespace halocline::draw
