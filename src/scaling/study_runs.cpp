#include "scaling/study_runs.hpp"

#include <fmt/format.h>

#include <csignal>
#include <set>

#include "core/error.hpp"
#include "scaling/json.hpp"
#include "scaling/report_files.hpp"
#include "support/directory_lock.hpp"
#include "support/process.hpp"

namespace halocline::scaling {
namespace {

void claim(const StudyPlan& plan, const fs::path& directory, bool overwrites) {
  Json definition{{"name", plan.name}, {"kind", name_of(plan.kind)}, {"case", plan.case_text}};
  for (const auto& [label, value] : plan.settings) definition["settings"][label] = value;
  definition = Json::parse(json_text(definition));
  const Json earlier = read_json(directory / definition_name);
  if (!overwrites && earlier != definition &&
      (earlier.is_object() || fs::exists(directory / table_name) || fs::exists(runs_directory(directory)))) {
    const std::string change =
        earlier.is_object() ? Json::diff(earlier, definition)[0]["path"].get<std::string>() : "";
    throw InputError(fmt::format(
        "{} holds another study{}; choose another directory with -o, or replace it with --overwrite",
        directory.string(),
        change.empty() ? "" : fmt::format(" (it differs in '{}')", change.substr(change.rfind('/') + 1))));
  }
  const fs::path runs = runs_directory(directory);
  fs::create_directories(runs);
  for (const fs::directory_entry& entry : fs::directory_iterator(runs)) {
    const fs::path& path = entry.path();
    if (!intended_name(path).empty() || (overwrites && path.filename().string().starts_with("ranks")))
      fs::remove_all(path);
  }
  write_json(directory / definition_name, definition);
}

/// Halocline's own message if there is one, and otherwise the launcher's first words.
std::string cause_of(const ProgramResult& result) {
  constexpr std::string_view marker = "halocline: error: ";
  const std::size_t own = result.output.find(marker);
  if (own != std::string::npos) return split(result.output.substr(own + marker.size()), '\n')[0];
  Names words;
  for (const std::string& line : split(result.output, '\n')) {
    if (!line.empty() && !line.starts_with("---")) words.push_back(line);
  }
  return fmt::format("exit status {}: {:.300}", result.status, joined(words, " "));
}

/// Its run.json, or the cause of its failure. Null if it was interrupted.
Json launch(const StudyPlan& plan, Names command, const fs::path& record) {
  const fs::path scratch = partial_name(record);
  command.insert(command.end(), {"-o", scratch.string()});
  const ProgramResult result = run_program({command, plan.environment});
  Json report = read_json(scratch / "run.json");
  std::error_code ignored;
  fs::remove_all(scratch, ignored);
  if (result.status == 0 && report.is_object()) return report;
  if (caught_stop_signal() != 0 || result.status == static_cast<int>(ExitStatus::Interrupted)) return {};
  return {{"failure", cause_of(result)}, {"output", result.output}};
}

}  // namespace

fs::path run_record(const fs::path& directory, Index ranks, Index repeat) {
  return runs_directory(directory) / fmt::format("ranks{}_{}.json", ranks, repeat);
}

bool run_study(const StudyPlan& plan, const fs::path& directory, bool overwrites,
               const std::function<void(const std::string&)>& tell) {
  fs::create_directories(directory);
  const DirectoryLock lock(directory);
  claim(plan, directory, overwrites);
  std::set<int> warm;
  std::set<int> failed;
  bool has_progressed = false;
  const auto cut_short = [&] {
    const bool is_for_time = caught_stop_signal() == 0 || caught_stop_signal() == SIGUSR1;
    if (!plan.is_restart || has_progressed || !is_for_time) return false;
    throw RunError(
        "this restart finished no run, so the job should not be requeued; give it more time, or the "
        "case fewer steps");
  };
  // Interleaved, so that a slow spell of the machine does not fall on one count.
  for (int repeat = 1; repeat <= plan.repeats; ++repeat) {
    for (const auto& [ranks, command, warm_up_flags] : plan.points) {
      const fs::path record = run_record(directory, ranks, repeat);
      if (failed.contains(ranks) || read_json(record).contains("seconds")) continue;
      Names warm_up = command;
      append(warm_up, warm_up_flags);
      if (caught_stop_signal() != 0 || (warm.insert(ranks).second && launch(plan, warm_up, record).is_null()))
        return cut_short();
      const Json report = caught_stop_signal() == 0 ? launch(plan, command, record) : Json();
      if (report.is_null()) return cut_short();
      lock.check();
      write_json(record, report);
      has_progressed = has_progressed || report.contains("seconds");
      if (report.contains("failure")) failed.insert(ranks);
      tell(fmt::format(
          "repeat {} of {}, {}: {}", repeat, plan.repeats, counted(ranks, "rank"),
          report.contains("failure") ? "failed" : format_figure(report["gcells_per_second"]) + " Gcell/s"));
    }
  }
  return true;
}

}  // namespace halocline::scaling
