#include "scaling/charts.hpp"

#include <fmt/format.h>

#include <cmath>

namespace halocline::scaling {
namespace {

using draw::palette;
using draw::Series;
using draw::Style;

/// What a chart shows for so many ranks and seconds.
using Measure = std::function<double(double ranks, double seconds)>;

std::vector<double> rank_counts(const Study& study) {
  std::vector<double> ranks(study.points.size());
  std::ranges::transform(study.points, ranks.begin(), &Timing::ranks);
  return ranks;
}

Interval extent(const std::vector<Series>& all) {
  Interval ends{infinity(), 0};
  for (const Series& series : all) {
    for (const draw::Point& point : series.points)
      ends = {std::min(ends[0], point.y), std::max(ends[1], point.y)};
    for (const Interval& range : series.ranges)
      ends = {std::min(ends[0], range[0]), std::max(ends[1], range[1])};
  }
  return ends;
}

/// The ideal, the fits as far as the points that count, and the points.
std::vector<Series> series_of(const Study& study, const Analysis& analysis, const Measure& measure) {
  const Timing& base = study.points[analysis.baseline.value_or(0)];
  const auto curve = [&](double last, const std::function<double(double)>& seconds) {
    constexpr int steps = 60;
    std::vector<draw::Point> points;
    for (int k = 0; k <= steps; ++k) {
      const double ranks = base.ranks * std::pow(last / base.ranks, static_cast<double>(k) / steps);
      points.push_back({ranks, measure(ranks, seconds(ranks))});
    }
    return points;
  };
  const auto ideal = [&](double ranks) {
    return median_of(base.seconds).value * (study.kind == Kind::Strong ? base.ranks / ranks : 1);
  };
  std::vector<Series> all{{"ideal", Style::Line, draw::grey, curve(study.points.back().ranks, ideal)}};
  if (const auto& law = analysis.serial) {
    const double last = study.points[analysis.counted.back()].ranks;
    all.push_back({fmt::format("{}, {}% serial", study.kind == Kind::Strong ? "Amdahl" : "Gustafson",
                               format_figure(100 * law->fraction, 2)),
                   Style::Line, palette[1], curve(last, law->seconds)});
    if (const auto& other = analysis.communication; other && other->share > 0)
      all.push_back({"with communication", Style::Dotted, palette[2],
                     curve(last, [&](double ranks) { return other->fit.at(ranks); })});
  }
  Series shared{"sharing a core or a GPU", Style::Rings, draw::grey};
  Series measured{"measured", Style::Discs, palette[0]};
  for (std::size_t k = 0; k < study.points.size(); ++k) {
    const std::optional<Row>& row = analysis.rows[k];
    if (!row) continue;
    const double ranks = study.points[k].ranks;
    Series& series = study.points[k].is_shared ? shared : measured;
    series.points.push_back({ranks, measure(ranks, row->seconds.value)});
    std::ranges::sort(series.ranges.emplace_back(
        Interval{measure(ranks, row->seconds.interval[0]), measure(ranks, row->seconds.interval[1])}));
  }
  all.insert(all.end(), {measured, shared});
  return all;
}

draw::Chart with_failures(const Study& study, draw::Chart chart) {
  Series& failed = chart.series.emplace_back(Series{"failed", Style::Crosses, palette[1]});
  for (const Timing& point : study.points) {
    if (!point.has_time()) failed.points.push_back({static_cast<double>(point.ranks), chart.y.lo});
  }
  return chart;
}

}  // namespace

draw::Scale ranks_scale(const std::vector<double>& ranks, const std::string& title) {
  return draw::logarithmic_scale(title, ranks.front(), ranks.back(), ranks);
}

draw::Scale ratio_scale(std::string title, const std::vector<Series>& series) {
  const auto [lo, hi] = extent(series);
  if (hi < 4 * lo) return draw::linear_scale(std::move(title), 0, hi * 1.02, true);
  std::vector<double> ticks;
  for (auto decade = static_cast<int>(std::floor(std::log10(lo))); decade <= std::log10(hi) + 1; ++decade) {
    for (const double factor : hi < 1000 * lo ? std::vector<double>{1, 2, 5} : std::vector<double>{1})
      ticks.push_back(factor * std::pow(10, decade));
  }
  return draw::logarithmic_scale(std::move(title), lo, hi, ticks);
}

draw::Scale efficiency_scale(const std::vector<Series>& series) {
  const double most = extent(series)[1];
  return draw::linear_scale("efficiency", 0, std::max(105.0, most * 1.03), false, "%");
}

draw::Chart speedup_chart(const Study& study, const Analysis& analysis) {
  const Timing& base = study.points[analysis.baseline.value_or(0)];
  const auto series = series_of(study, analysis, [&](double ranks, double seconds) {
    return speedup_of(study, analysis, ranks, seconds);
  });
  const std::string what = study.kind == Kind::Strong ? "Speed-up" : "Scaled speed-up";
  draw::Chart chart{fmt::format("{} over {} ({} s)", what, study.count_of(base.ranks),
                                format_figure(median_of(base.seconds).value)),
                    ranks_scale(rank_counts(study), study.units()), ratio_scale(lower_case(what), series),
                    series};
  return with_failures(study, chart);
}

draw::Chart efficiency_chart(const Study& study, const Analysis& analysis) {
  const double base = study.points[analysis.baseline.value_or(0)].ranks;
  const auto series = series_of(study, analysis, [&](double ranks, double seconds) {
    return 100 * speedup_of(study, analysis, ranks, seconds) * base / ranks;
  });
  return with_failures(study, {"Parallel efficiency", ranks_scale(rank_counts(study), study.units()),
                               efficiency_scale(series), series});
}

draw::Chart time_chart(const Study& study, const Analysis& analysis) {
  const auto series = series_of(study, analysis, [](double /*ranks*/, double seconds) { return seconds; });
  return with_failures(study, {"Time", ranks_scale(rank_counts(study), study.units()),
                               ratio_scale("seconds", series), series});
}

std::optional<draw::Chart> phase_chart(const Study& study, const Analysis& analysis) {
  const bool is_strong = study.kind == Kind::Strong;
  const Names names{"interior", "rim", "pack and unpack", "exposed wait", "reductions", "output"};
  const std::array colours{palette[0], palette[5], palette[4], palette[1], palette[2], palette[3]};
  draw::Chart chart{is_strong ? "Time by phase, summed over the ranks (level is ideal)"
                              : "Time by phase, for each rank (level is ideal)",
                    {"ranks", -0.6}};
  for (std::size_t k = 0; k < names.size(); ++k) chart.series.push_back({names[k], Style::Bars, colours[k]});
  double tallest = 0;
  for (std::size_t index = 0; index < study.points.size(); ++index) {
    const Timing& point = study.points[index];
    const std::optional<PhaseTimes> phases = analysis.rows[index].value_or(Row{}).phases;
    if (!phases) continue;
    const auto place = static_cast<double>(chart.x.ticks.size());
    chart.x.ticks.push_back({place, fmt::format("{}{}", point.ranks, point.is_shared ? "*" : "")});
    chart.x.hi = place + 0.6;
    if (point.is_shared) chart.x.title = "ranks (* sharing a core or a GPU)";
    double height = 0;
    for (std::size_t k = 0; k < names.size(); ++k)
      height += chart.series[k]
                    .points.emplace_back(draw::Point{place, (*phases)[k] * (is_strong ? point.ranks : 1)})
                    .y;
    tallest = std::max(tallest, height);
  }
  if (chart.x.ticks.empty()) return std::nullopt;
  chart.y = draw::linear_scale(is_strong ? "rank-seconds" : "seconds", 0, tallest, true);
  return chart;
}

}  // namespace halocline::scaling
