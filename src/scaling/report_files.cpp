#include "scaling/report_files.hpp"

#include <fmt/format.h>

#include "scaling/charts.hpp"
#include "scaling/json.hpp"
#include "scaling/page.hpp"

namespace halocline::scaling {
namespace {

std::string status_of(const Timing& point) {
  if (!point.has_time()) return "failed";
  return point.is_shared ? "shared" : "ok";
}

Table table_of(const Study& study, const Analysis& analysis) {
  Table table{{study.units(), "seconds", "interval", "repeats",
               study.kind == Kind::Strong ? "speed-up" : "scaled speed-up", "efficiency", "Karp-Flatt",
               "start-up", "grid", "split", "depth", "note"}};
  for (std::size_t k = 0; k < study.points.size(); ++k) {
    const Timing& point = study.points[k];
    Names& cells = table.rows.emplace_back(Names{std::to_string(point.ranks)});
    if (const std::optional<Row>& row = analysis.rows[k]) {
      const auto [low, high] = row->seconds.interval;
      cells.insert(cells.end(),
                   {format_figure(row->seconds.value),
                    point.seconds.size() > 1 ? fmt::format("{} to {} ({:.0f}%)", format_figure(low),
                                                           format_figure(high), 100 * row->seconds.confidence)
                                             : "",
                    std::to_string(point.seconds.size()), format_figure(row->speedup),
                    fmt::format("{:.0f}%", 100 * row->efficiency),
                    row->karp_flatt ? fmt::format("{:.2f}%", 100 * *row->karp_flatt) : "",
                    row->phases ? format_figure(row->phases->of(Phase::Startup), 2) : ""});
      cells.insert(cells.end(), point.layout.begin(), point.layout.end());
    }
    cells.resize(table.headings.size());
    if (!point.counts()) cells.back() = status_of(point);
  }
  return table;
}

Json point_json(const Timing& point, const std::optional<Row>& row) {
  Json json{{"ranks", point.ranks}, {"status", status_of(point)}, {"samples", point.seconds}};
  if (!row) {
    json["failure"] = point.failure;
    return json;
  }
  json.update({{"seconds", row->seconds.value},
               {"interval", row->seconds.interval},
               {"confidence", row->seconds.confidence},
               {"speedup", row->speedup},
               {"efficiency", row->efficiency},
               {"karp_flatt", or_null(row->karp_flatt)}});
  if (const auto& phases = row->phases) {
    for (std::size_t k = 0; k < phase_names.size(); ++k) json["phases"][phase_names[k]] = (*phases)[k];
  }
  if (!point.checksums.empty()) json["checksum"] = point.checksums[0];
  return json;
}

Json summary_of(const Study& study, const Analysis& analysis) {
  constexpr std::array explanations{"too few points", "no loss",       "superlinear",
                                    "serial",         "communication", "neither"};
  Json json{
      {"name", study.name},
      {"kind", name_of(study.kind)},
      {"unit", study.unit},
      {"baseline", nullptr},
      {"points", Json::array()},
      {"amdahl", nullptr},
      {"gustafson", nullptr},
      {"communication", nullptr},
      {"explained_by", explanations[static_cast<int>(analysis.explanation)]},
      {"most_ranks_at_80_percent", analysis.efficient_ranks > 0 ? Json(analysis.efficient_ranks) : Json()},
      {"fitted_ranks_at_80_percent", or_null(analysis.efficient_ranks_by_fit)},
      {"checksums_agree", or_null(analysis.checksums_agree)},
      {"verdict", verdict(study, analysis)}};
  for (std::size_t k = 0; k < study.points.size(); ++k)
    json["points"].push_back(point_json(study.points[k], analysis.rows[k]));
  if (analysis.baseline) {
    const Timing& base = study.points[*analysis.baseline];
    json["baseline"] = {{"ranks", base.ranks}, {"seconds", median_of(base.seconds).value}};
  }
  if (const auto& law = analysis.serial) {
    Json& fitted = json[study.kind == Kind::Strong ? "amdahl" : "gustafson"];
    fitted = {{"serial_fraction", law->fraction}, {"interval", law->interval}, {"misfit", law->misfit}};
    if (study.kind == Kind::Strong) fitted["ceiling"] = law->fraction > 0 ? Json(1 / law->fraction) : Json();
  }
  if (const auto& law = analysis.communication) {
    const std::vector<double>& weights = law->fit.weights;
    json["communication"] = {{"grows_as", law->term}, {"share", law->share}, {"misfit", law->fit.misfit}};
    if (study.kind == Kind::Strong)
      json["communication"]["serial_fraction"] = weights[0] / (weights[0] + weights[1]);
  }
  for (const auto& [label, value] : study.facts) json["facts"][label] = value;
  return json;
}

std::string csv_of(const Study& study, const Analysis& analysis) {
  std::string text = "ranks,seconds,low,high,repeats,speedup,efficiency,karp_flatt,status,unit\n";
  for (std::size_t k = 0; k < study.points.size(); ++k) {
    const Timing& point = study.points[k];
    std::string figures = ",,,0,,,";
    if (const std::optional<Row>& row = analysis.rows[k]) {
      figures = fmt::format("{},{},{},{},{},{},{}", row->seconds.value, row->seconds.interval[0],
                            row->seconds.interval[1], point.seconds.size(), row->speedup, row->efficiency,
                            row->karp_flatt ? fmt::format("{}", *row->karp_flatt) : "");
    }
    text += fmt::format("{},{},{},{}\n", point.ranks, figures, status_of(point), study.units());
  }
  return text;
}

Names method_of(const Study& study) {
  const bool is_strong = study.kind == Kind::Strong;
  Names method{
      is_strong
          ? fmt::format("Strong scaling: the problem is the same on any number of {}.", study.units())
          : fmt::format("Weak scaling: the work for each {} is the same on any number of them.", study.unit)};
  if (!study.case_text.empty()) {
    method[0] +=
        " A time covers stepping, diagnostics and any output, and leaves out start-up. Each count had a "
        "warm-up run, which was dropped, and the repeats of the counts were interleaved.";
  }
  method.push_back(fmt::format(
      "Each time is the median of its repeats. Its interval is two of the repeats, and holds the true median "
      "with the confidence shown. Speed-up and efficiency are relative to the baseline. {} The fits minimise "
      "relative errors, and a misfit is their root mean square. Karp-Flatt is the serial fraction that one "
      "point implies: if it rises with the {}, the loss is overhead and not serial code.",
      is_strong ? "Amdahl's law is T = T1 (f + (1 - f) / p)."
                : "Gustafson's law is a scaled speed-up of p - f (p - 1).",
      study.units()));
  return method;
}

}  // namespace

std::string write_report(const Study& study, const Analysis& analysis, const fs::path& directory,
                         const fs::path& source) {
  Page page{
      .title = fmt::format("{} scaling: {}", study.kind == Kind::Strong ? "Strong" : "Weak", study.name),
      .summary = verdict(study, analysis),
      .table = table_of(study, analysis),
      .method = method_of(study),
      .facts = study.facts,
      .case_text = study.case_text};
  if (analysis.baseline) {
    page.figures = {{"speedup.svg", to_figure(speedup_chart(study, analysis))},
                    {"efficiency.svg", to_figure(efficiency_chart(study, analysis))},
                    {"time.svg", to_figure(time_chart(study, analysis))}};
    if (const auto phases = phase_chart(study, analysis))
      page.figures.emplace_back("phases.svg", to_figure(*phases));
  }
  fs::create_directories(directory);
  // An earlier report's plots must not pass for this one's.
  for (const char* name : {"speedup.svg", "efficiency.svg", "time.svg", "phases.svg"})
    fs::remove(directory / name);
  write_json(directory / summary_name, summary_of(study, analysis));
  std::error_code absent;
  if (!fs::equivalent(source, directory / table_name, absent))
    write_file(directory / table_name, csv_of(study, analysis));
  write_page(page, directory / page_name);
  return page.for_terminal();
}

}  // namespace halocline::scaling
