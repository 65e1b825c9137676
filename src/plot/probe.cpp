#include "plot/probe.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "plot/bins.hpp"

namespace halocline::plot {
namespace {

/// As many as there are colours, evenly spread.
std::vector<Index> spread_points(Index count) {
  std::vector<Index> points(std::min<Index>(count, draw::palette.size()));
  for (Index k = 1; k < std::ssize(points); ++k) points[k] = k * (count - 1) / (std::ssize(points) - 1);
  return points;
}

Panel curves_panel(const Probe& probe, const Request& request) {
  const std::string name = probe.samples.array.short_name();
  Panel panel{"probe " + name, name, {"time"}};
  const std::vector<Index> points = request.points.empty() ? spread_points(probe.points()) : request.points;
  if (std::ssize(points) < probe.points())
    panel.title += fmt::format(", {} of its {} points", points.size(), probe.points());
  Bins bins = bins_of(with_range(probe.samples.box(), 0, 0, 1), most_in_a_curve, request.shrink);
  panel.title += shrink_note(bins);
  const std::vector<double> times = bin_coordinates(probe.times, bins, 1);
  for (const Index point : points) {
    Names place;
    for (const auto& [axis, at] : probe.coordinates)
      place.push_back(fmt::format("{} = {:.4g}", axis, at[point]));
    bins.cells = with_range(bins.cells, 0, point, point + 1);
    add_curve(panel, joined(place), times, read_bins(probe.samples, bins));
  }
  return panel;
}

}  // namespace

std::optional<Probe> as_probe(const ArrayFile& file, const ArrayInfo& array) {
  if (array.shape.size() != 2) return std::nullopt;
  const Section samples{&file, array, {1, 0}};
  const auto times = samples.scale(1);
  if (!times || times->array.short_name() != array.short_name() + "_time") return std::nullopt;
  Probe probe{samples, *times};
  for (const std::string_view axis : axis_names) {
    const auto scale = file.named(fmt::format("{}_{}", array.name, axis));
    if (scale && scale->element && scale->shape == Shape{probe.points()})
      probe.coordinates.emplace_back(axis, whole_line(file, *scale).read_all());
  }
  return probe;
}

Panel probe_panel(const Probe& probe, const Request& request) {
  const std::string& name = probe.samples.array.name;
  if (!request.is_gather && !request.slices.empty())
    throw InputError(name + " is a probe, so choose with --points, and not --slice, or else add --gather");
  if (!request.points.empty() && std::ranges::max(request.points) >= probe.points())
    throw InputError(fmt::format("--points: those of {} run from 0 to {}", name, probe.points() - 1));
  return request.is_gather && probe.points() > 1 ? gather_panel(probe, request)
                                                 : curves_panel(probe, request);
}

}  // namespace halocline::plot
