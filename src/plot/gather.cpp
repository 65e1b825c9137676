#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "plot/bins.hpp"
#include "plot/coordinates.hpp"
#include "plot/probe.hpp"

namespace halocline::plot {
namespace {

/// The points of a gather from left to right, and where each is drawn.
struct Traces {
  std::string title;
  std::vector<Index> points;
  std::vector<double> positions;
};

std::vector<double> picked(const std::vector<double>& all, const std::vector<Index>& points) {
  std::vector<double> values(points.size());
  std::ranges::transform(points, values.begin(), [&](Index point) { return all[point]; });
  return values;
}

template <class Value>
std::vector<Value> distinct(std::vector<Value> values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

bool is_finite(double value) { return std::isfinite(value); }

bool rises(const std::vector<double>& values) {
  return std::ranges::all_of(values, is_finite) &&
         std::ranges::adjacent_find(values, std::greater_equal{}) == values.end();
}

/// Keeps the points at the slice, and says where that is.
std::string keep_slice(std::vector<Index>& points, const Probe& probe, const Slice& slice) {
  const std::string& name = probe.samples.array.name;
  const bool is_index = slice.word.size() == 2 && slice.word.starts_with('i');
  const std::string axis = slice.word.substr(is_index ? 1 : 0);
  const auto found = std::ranges::find(probe.coordinates, axis, [](const auto& one) { return one.first; });
  if (found == probe.coordinates.end() || !std::ranges::all_of(found->second, is_finite))
    throw InputError(fmt::format("--slice: the points of {} have no coordinate {}", name, axis));
  const std::vector<double> levels = distinct(picked(found->second, points));
  std::vector<double> choices = levels;
  if (is_index) std::iota(choices.begin(), choices.end(), 0.0);
  const Index nearest = nearest_cell(choices, slice.at, name, slice.word);
  std::erase_if(points, [&](Index point) { return found->second[point] != levels[nearest]; });
  return fmt::format(", {} = {:.5g}", axis, levels[nearest]);
}

/// The one coordinate that varies, or the distance from the start of a slanting line. Nothing, if the points
/// are not on a straight line.
std::optional<Traces> along_a_line(const Probe& probe, const std::vector<Index>& points) {
  Names axes;
  std::vector<std::vector<double>> varying;
  for (const auto& [axis, all] : probe.coordinates) {
    std::vector<double> at = picked(all, points);
    if (!std::ranges::all_of(at, is_finite)) return std::nullopt;
    if (std::ranges::min(at) == std::ranges::max(at)) continue;
    axes.push_back(axis);
    varying.push_back(std::move(at));
  }
  if (axes.empty()) return std::nullopt;
  if (axes.size() == 1) return Traces{axes[0], points, varying[0]};
  const auto distance = [&](std::size_t from, std::size_t to) {
    double length = 0;
    for (const std::vector<double>& at : varying) length = std::hypot(length, at[to] - at[from]);
    return length;
  };
  const auto farthest_from = [&](std::size_t from) {
    std::size_t best = 0;
    for (std::size_t k = 1; k < points.size(); ++k)
      best = distance(from, k) > distance(from, best) ? k : best;
    return best;
  };
  const std::size_t end = farthest_from(0);
  const std::size_t start = farthest_from(end);
  // A surveyed line is never quite straight.
  const double most_detour = 1e-3 * distance(start, end);
  Traces traces{"distance along the line", points};
  for (std::size_t k = 0; k < points.size(); ++k) {
    if (distance(start, k) + distance(k, end) - distance(start, end) > most_detour) return std::nullopt;
    traces.positions.push_back(distance(start, k));
  }
  return traces;
}

/// By position if they are different points of a line, and else in the probe's order.
Traces lay_out(const Probe& probe, const std::vector<Index>& points) {
  if (const auto line = along_a_line(probe, points)) {
    std::vector<Index> order(points.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index k) { return line->positions[k]; });
    Traces traces{line->title, {}, picked(line->positions, order)};
    for (const Index k : order) traces.points.push_back(points[k]);
    if (rises(traces.positions)) return traces;
  }
  const bool is_unbroken = points.back() - points.front() + 1 == std::ssize(points);
  Traces traces{is_unbroken ? "point" : "trace", points, std::vector<double>(points.size())};
  std::iota(traces.positions.begin(), traces.positions.end(),
            is_unbroken ? static_cast<double>(points.front()) : 0.0);
  return traces;
}

/// Each of the rising `centres` reaches halfway to its neighbours, and a bin has `size` of them.
std::vector<double> bin_edges(const std::vector<double>& centres, Index size) {
  std::vector<double> edges{centres[0] - (centres[1] - centres[0]) / 2};
  for (Index k = size; k < std::ssize(centres); k += size)
    edges.push_back(std::midpoint(centres[k - 1], centres[k]));
  edges.push_back(centres.back() + (centres.back() - centres[centres.size() - 2]) / 2);
  return edges;
}

/// Where the centres are uneven, as the times of an adaptive run are, the cells are cut anew.
Axis even_out(draw::Cells& cells, int axis, std::string title, const std::vector<double>& centres,
              Index size) {
  if (is_even(centres)) {
    const double spacing = (centres.back() - centres.front()) / static_cast<double>(centres.size() - 1);
    const double start = centres.front() - spacing / 2;
    return {std::move(title), start, start + spacing * static_cast<double>(size * cells.size()[axis])};
  }
  const std::vector<double> edges = bin_edges(centres, size);
  cells = draw::recut(cells, axis, edges, most_in_a_side);
  return {std::move(title), edges.front(), edges.back()};
}

}  // namespace

Panel gather_panel(const Probe& probe, const Request& request) {
  const ArrayInfo& array = probe.samples.array;
  Panel panel{
      .title = "probe " + array.short_name(), .quantity = array.short_name(), .kind = PanelKind::Gather};
  std::vector<Index> points = distinct(request.points);
  if (points.empty()) {
    points.resize(probe.points());
    std::iota(points.begin(), points.end(), 0);
  }
  for (const Slice& slice : request.slices) panel.title += keep_slice(points, probe, slice);
  if (points.size() < 2)
    throw InputError(
        fmt::format("--gather needs two points or more, and only one of {} is chosen", array.name));
  const std::vector<double> times = probe.times.read_all();
  if (times.size() < 2 || !rises(times))
    throw InputError(fmt::format("--gather needs samples of {} at two or more rising times", array.name));

  const Traces traces = lay_out(probe, points);
  const Bins bins = bins_of({{}, {std::ssize(points), std::ssize(times), 1}}, most_in_a_side, Shrink::Mean);
  panel.title += shrink_note(bins);
  panel.cells = {bins.count()[0], read_column_bins(probe.samples, traces.points, bins)};
  panel.x = even_out(panel.cells, 0, traces.title, traces.positions, bins.size[0]);
  panel.y = even_out(panel.cells, 1, "time", times, bins.size[1]);
  point_y(panel, request.vertical.value_or(Direction::Down));
  return panel;
}

}  // namespace halocline::plot
