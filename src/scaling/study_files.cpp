#include <fmt/format.h>

#include <map>
#include <set>

#include "core/error.hpp"
#include "scaling/json.hpp"
#include "scaling/report_files.hpp"
#include "scaling/study_runs.hpp"

namespace halocline::scaling {
namespace {

std::string by_axes(const Json& values) {
  Names parts;
  for (const Json& value : values) parts.push_back(value.dump());
  return joined(parts, " x ");
}

void add_run(Timing& point, const Json& run) {
  if (run.contains("failure")) {
    point.failure = run["failure"];
    return;
  }
  const Json& seconds = run.at("seconds");
  point.seconds.push_back(seconds.at("stepping").get<double>() + seconds.at("diagnostics").get<double>() +
                          seconds.at("output").get<double>());
  PhaseTimes& phases = point.phases.emplace_back();
  for (std::size_t k = 0; k < phases.size(); ++k) phases[k] = run.at("phases").at(phase_names[k]).at("mean");
  point.checksums.push_back(run.at("checksum"));
  point.is_shared = point.is_shared || run.at("shares_hardware");
  point.halo_cells = run.at("halo_cells");
  point.layout = {by_axes(run.at("grid")), by_axes(run.at("split")), run.at("depth").dump()};
}

/// From the run on the most ranks.
void add_machine(Facts& facts, const Json& run) {
  const auto distinct = [&](const char* key) { return run.at(key).get<std::set<std::string>>(); };
  const std::set<std::string> devices = distinct("devices");
  facts.insert(
      facts.end(),
      {{"each rank", joined({devices.begin(), devices.end()}, "; ")},
       {"hosts", std::to_string(distinct("hosts").size())},
       {"back end", fmt::format("{}, with halos through {}", run.at("backend").get<std::string>(),
                                run.at("transport").get<std::string>())},
       {"steps", fmt::format("{}, in {}", run.at("steps").dump(), run.at("precision").get<std::string>())}});
  for (const auto& [name, version] : run.at("versions").items()) facts.emplace_back(name, version);
}

Study read_runs(const fs::path& directory, const Json& definition, Kind kind) {
  Study study{.name = definition.at("name"), .kind = kind, .case_text = definition.at("case")};
  std::map<std::pair<Index, Index>, fs::path> records;
  for (const fs::directory_entry& entry : fs::directory_iterator(runs_directory(directory))) {
    const Names parts = split(entry.path().stem().string(), '_');
    const auto ranks = parse_integer(parts[0].substr(parts[0].find('s') + 1));
    const auto repeat = parse_integer(parts.back());
    if (ranks && repeat && entry.path() == run_record(directory, *ranks, *repeat))
      records[{*ranks, *repeat}] = entry.path();
  }
  Json widest;
  for (const auto& [key, path] : records) {
    const Json run = read_json(path);
    if (run.is_null()) throw InputError(path.string() + " is damaged; run the study again to replace it");
    if (study.points.empty() || study.points.back().ranks != key.first)
      study.points.push_back({static_cast<int>(key.first)});
    add_run(study.points.back(), run);
    if (run.contains("seconds")) widest = run;
  }
  if (study.points.empty())
    throw InputError(fmt::format("the study in {} has no timings yet", directory.string()));
  // One failure casts doubt on the repeats that got through.
  for (Timing& point : study.points) {
    if (!point.failure.empty()) point = {.ranks = point.ranks, .failure = point.failure};
  }
  if (widest.is_object()) add_machine(study.facts, widest);
  for (const auto& [label, value] : definition.at("settings").items()) {
    if (!value.get<std::string>().empty()) study.facts.emplace_back(label, value);
  }
  return study;
}

}  // namespace

Study read_study(const fs::path& path, std::optional<Kind> kind) try {
  const bool is_directory = fs::is_directory(path);
  const Json definition = is_directory ? read_json(path / definition_name) : Json();
  if (const Json known =
          definition.is_object() || !is_directory ? definition : read_json(path / summary_name);
      known.is_object()) {
    const Kind own = known.at("kind") == name_of(Kind::Weak) ? Kind::Weak : Kind::Strong;
    if (kind && kind != own)
      throw InputError(
          fmt::format("{} holds a {} study, not a {} one", path.string(), name_of(own), name_of(*kind)));
    if (definition.is_object()) return read_runs(path, definition, own);
    kind = own;
  }
  const fs::path file = is_directory ? path / table_name : path;
  const auto bytes = read_file(file);
  if (!bytes) throw InputError(fmt::format("cannot read {}: {}", file.string(), system_message()));
  if (!kind)
    throw InputError(
        "timings alone do not say whether the problem was fixed or grew with the ranks; give --strong or "
        "--weak");
  return parse_timings(*bytes, file, *kind);
} catch (const Json::exception& error) {
  throw InputError(fmt::format("the study in {} is damaged: {}", path.string(), error.what()));
}

}  // namespace halocline::scaling
