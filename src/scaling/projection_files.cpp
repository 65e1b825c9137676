#include <fmt/format.h>

#include <cmath>

#include "scaling/charts.hpp"
#include "scaling/json.hpp"
#include "scaling/page.hpp"
#include "scaling/projection.hpp"

namespace halocline::scaling {
namespace {

/// A projected point that fits in memory.
struct Comparison {
  const ProjectedPoint* point;
  double seconds;
  double efficiency;
  std::optional<double> measured;

  [[nodiscard]] double error() const { return seconds / measured.value_or(seconds) - 1; }
};

std::vector<Comparison> compare(const Projection& projection, const std::optional<Study>& study) {
  std::vector<Comparison> all;
  for (const ProjectedPoint& point : projection.points) {
    if (!point.seconds) continue;
    Comparison& one = all.emplace_back(Comparison{&point, *point.seconds});
    one.efficiency =
        all[0].seconds / one.seconds *
        (projection.kind == Kind::Strong ? static_cast<double>(all[0].point->ranks) / point.ranks : 1);
    for (const Timing& timing : study ? study->points : std::vector<Timing>{}) {
      const Index ranks =
          Index{timing.ranks} * (study && study->unit == "node" ? projection.ranks_per_node : 1);
      if (ranks == point.ranks && timing.counts()) one.measured = median_of(timing.seconds).value;
    }
  }
  return all;
}

Names projection_summary(const Projection& projection, const std::vector<Comparison>& all) {
  Names sentences{"This is a projection from a model, and not a measurement."};
  for (const auto& [label, value] : projection.facts)
    sentences.push_back(fmt::format("The {}: {}.", label, value));
  if (all.empty()) {
    sentences.emplace_back("The case fits in memory on none of these rank counts.");
    return sentences;
  }
  const auto past =
      std::ranges::find_if(all, [](const Comparison& one) { return one.efficiency < good_efficiency; });
  sentences.push_back(fmt::format("Against {}, projected efficiency stays at 80% or more up to {}{}.",
                                  counted(all[0].point->ranks, "rank"),
                                  counted(std::prev(past)->point->ranks, "rank"),
                                  past == all.end() ? ", the most asked for" : ""));
  const Comparison& worst =
      *std::ranges::max_element(all, {}, [](const Comparison& one) { return std::abs(one.error()); });
  if (worst.measured)
    sentences.push_back(fmt::format("Beside the study, its largest error is {:+.0f}%, on {}.",
                                    100 * worst.error(), counted(worst.point->ranks, "rank")));
  return sentences;
}

void add_projection_charts(Page& page, const Projection& projection, const std::vector<Comparison>& all) {
  using draw::Series;
  using draw::Style;
  std::vector<double> ranks;
  std::vector<Series> time{{"ideal", Style::Line, draw::grey},
                           {"projected", Style::Dashed, draw::palette[3]},
                           {"measured", Style::Discs, draw::palette[0]}};
  std::vector<Series> efficiency = time;
  const auto base = std::ranges::find_if(all, [](const Comparison& one) { return one.measured.has_value(); });
  for (const Comparison& one : all) {
    const double count = ranks.emplace_back(one.point->ranks);
    time[0].points.push_back({count, one.seconds * one.efficiency});
    time[1].points.push_back({count, one.seconds});
    efficiency[0].points.push_back({count, 100});
    efficiency[1].points.push_back({count, 100 * one.efficiency});
    if (!one.measured) continue;
    time[2].points.push_back({count, *one.measured});
    const double share = projection.kind == Kind::Strong ? base->point->ranks / count : 1;
    efficiency[2].points.push_back({count, 100 * share * base->measured.value_or(0) / *one.measured});
  }
  page.figures = {
      {"projected-time.svg",
       draw::to_figure({"Time (a projection)", ranks_scale(ranks), ratio_scale("seconds", time), time})},
      {"projected-efficiency.svg", draw::to_figure({"Parallel efficiency (a projection)", ranks_scale(ranks),
                                                    efficiency_scale(efficiency), efficiency})}};
}

}  // namespace

std::string write_projection(const Projection& projection, const std::optional<Study>& measured,
                             const fs::path& directory) {
  const std::vector<Comparison> all = compare(projection, measured);
  Page page{
      .title = fmt::format("Projected {} scaling: {}", name_of(projection.kind), projection.name),
      .summary = projection_summary(projection, all),
      .table = {{projection.has_gpus ? "GPUs" : "ranks", "nodes", "split", "depth", "memory", "storage",
                 "projected s", "node-hours", "efficiency", "exposed", "measured s", "error", "advice"}},
      .method =
          {"For each pass of the real plan, the model takes the kernel's time on a subdomain in the "
           "middle of the grid. It adds each link's latency, and the halo's bytes over its bandwidth. A GPU "
           "also packs and unpacks them, and hides the links' part behind a large interior. A "
           "reduction costs two latencies for each doubling of the ranks. Times and node-hours are for all "
           "the case's steps, with its diagnostics. They leave out "
           "start-up, writing the output, contention in the network, and uneven ranks. Memory is for each "
           "rank."},
      .case_text = projection.case_text};
  Json json{{"name", projection.name}, {"kind", name_of(projection.kind)},
            {"is_projection", true},   {"ranks_per_node", projection.ranks_per_node},
            {"points", Json::array()}, {"verdict", page.summary}};
  for (const ProjectedPoint& point : projection.points) {
    const Index nodes = projection.nodes_for(point.ranks);
    Names& cells = page.table.rows.emplace_back(
        Names{std::to_string(point.ranks), std::to_string(nodes), point.split, std::to_string(point.depth),
              format_bytes(point.bytes_per_rank),
              projection.kind == Kind::Weak ? format_bytes(point.output_bytes) : ""});
    Json& entry = json["points"].emplace_back(Json{{"ranks", point.ranks},
                                                   {"nodes", nodes},
                                                   {"output_bytes", point.output_bytes},
                                                   {"node_hours", nullptr},
                                                   {"split", point.split},
                                                   {"depth", point.depth},
                                                   {"bytes_per_rank", point.bytes_per_rank},
                                                   {"projected_seconds", or_null(point.seconds)},
                                                   {"advice", point.advice}});
    const auto one = std::ranges::find(all, &point, &Comparison::point);
    if (one == all.end()) {
      cells.emplace_back("does not fit");
      continue;
    }
    const std::optional<double> seconds = one->measured;
    const double node_hours = static_cast<double>(nodes) * one->seconds / 3600;
    entry.update({{"node_hours", node_hours},
                  {"efficiency", one->efficiency},
                  {"measured_seconds", or_null(seconds)}});
    cells.insert(
        cells.end(),
        {format_figure(one->seconds), format_figure(node_hours),
         fmt::format("{:.0f}%", 100 * one->efficiency), fmt::format("{:.0f}%", 100 * point.exposed),
         seconds ? format_figure(*seconds) : "", seconds ? fmt::format("{:+.0f}%", 100 * one->error()) : "",
         point.advice.empty() ? "" : fmt::format("{} saves {:.0f}%", point.advice, 100 * point.saving)});
  }
  if (!all.empty()) add_projection_charts(page, projection, all);
  fs::create_directories(directory);
  write_json(directory / "projection.json", json);
  write_page(page, directory / "projection.html");
  return page.for_terminal();
}

}  // namespace halocline::scaling
