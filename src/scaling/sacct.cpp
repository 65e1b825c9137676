#include "scaling/sacct.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "core/error.hpp"
#include "support/table_numbers.hpp"

namespace halocline::scaling {
namespace {

/// A job, or one of its steps.
struct Record {
  std::size_t line = 0;
  /// By their headings, in lower case.
  std::map<std::string, std::string> cells;

  /// The first of these that is not empty.
  [[nodiscard]] std::string get(const Names& headings) const {
    for (const std::string& heading : headings) {
      if (cells.contains(heading) && !cells.at(heading).empty()) return cells.at(heading);
    }
    return "";
  }
  [[nodiscard]] Names id() const { return split(get({"jobid", "jobidraw"}), '.'); }
  [[nodiscard]] bool is_step() const { return id().size() > 1; }
  /// Slurm's own steps, which last as long as the job.
  [[nodiscard]] bool is_wrapping() const {
    return contains({"batch", "extern", "interactive"}, is_step() ? id()[1] : get({"jobname"})) ||
           (is_step() && !is_digit((id()[1] + " ")[0]));
  }
};

bool is_rule(const std::string& line) {
  return line.starts_with("--") && line.find_first_not_of("- ") == std::string::npos;
}

/// Cells may be empty or hold spaces, so they are cut where the rule under the headings has its gaps.
Names cut_by_rule(const std::string& line, const std::string& rule) {
  Names cells;
  for (std::size_t first = 0; first < rule.size(); first = rule.find('-', rule.find(' ', first)))
    cells.emplace_back(trimmed(line.substr(std::min(first, line.size()), rule.find(' ', first) - first)));
  return cells;
}

bool are_headings(const Names& cells) {
  const auto has_any = [&](const Names& wanted) {
    return std::ranges::find_first_of(cells, wanted) != cells.end();
  };
  return has_any({"elapsed", "elapsedraw"}) && !has_any({"ranks", "seconds"}) &&
         has_any({"jobid", "jobidraw", "nnodes", "allocnodes", "ncpus", "alloccpus", "alloctres"});
}

std::vector<Record> records_in(std::string_view bytes, const std::string& file) {
  const std::vector<SourceLine> lines = lines_in(bytes, file);
  std::vector<Record> records;
  std::function<Names(const std::string&)> cut;
  Names headings;
  for (std::size_t k = 0; k < lines.size(); ++k) {
    const std::string text = std::string(lines[k].indent, ' ') + lines[k].text;
    if (lines[k].kind != SourceLine::Kind::Content || is_rule(lines[k].text)) continue;
    const std::size_t separator = text.find_first_of("|,;\t");
    auto own_cut = cut;
    if (k + 1 < lines.size() && is_rule(lines[k + 1].text)) {
      own_cut = [&rule = lines[k + 1].text](const std::string& line) { return cut_by_rule(line, rule); };
    } else if (separator != std::string::npos) {
      own_cut = [mark = text[separator]](const std::string& line) { return cells_of(line, mark); };
    }
    if (own_cut && are_headings(own_cut(lower_case(text)))) {
      cut = own_cut;
      headings = cut(lower_case(text));
    } else if (cut) {
      Record& record = records.emplace_back(Record{lines[k].number});
      const Names cells = cut(text);
      for (std::size_t column = 0; column < std::min(cells.size(), headings.size()); ++column)
        record.cells[headings[column]] = cells[column];
    }
  }
  return records;
}

/// 0 if the record does not say.
int count_in(const Record& record, std::string_view unit) {
  const std::map<std::string_view, std::pair<Names, std::string>> places{
      {"node", {{"nnodes", "allocnodes"}, "node="}},
      {"GPU", {{}, "gres/gpu="}},
      {"task", {{"ntasks"}, ""}},
      {"core", {{"ncpus", "alloccpus"}, "cpu="}}};
  const auto& [headings, resource] = places.at(unit);
  std::string text = record.get(headings);
  for (const std::string& item : split(record.get({"alloctres"}), ',')) {
    if (text.empty() && !resource.empty() && item.starts_with(resource)) text = item.substr(resource.size());
  }
  // It writes 2048 as 2K.
  const bool is_short = text.ends_with('K');
  const double count =
      number_in(text.substr(0, text.size() - (is_short ? 1 : 0))).value_or(0) * (is_short ? 1024 : 1);
  return count >= 1 && count <= 1e9 ? static_cast<int>(std::lround(count)) : 0;
}

std::size_t distinct_counts(const std::vector<Record>& records, std::string_view unit) {
  std::set<int> counts;
  for (const Record& record : records) counts.insert(count_in(record, unit));
  return counts.size() - counts.count(0);
}

void add_timing(const Record& record, const std::string& file, Timing& point) {
  const std::string state = lower_case(record.get({"state"}));
  if (!state.empty() && !state.starts_with("completed") && state != "cd") {
    point.failure = fmt::format("line {} has the state {:.20}", record.line, record.get({"state"}));
    return;
  }
  const std::string elapsed = record.get({"elapsedraw", "elapsed"});
  const auto seconds = elapsed.find(':') == std::string::npos ? number_in(elapsed) : parse_duration(elapsed);
  if (!seconds || std::isnan(*seconds) || *seconds < 0 || *seconds >= 1e12)
    throw InputError(fmt::format("{}:{}: expected a time such as 01:23:45, but found '{:.40}'", file,
                                 record.line, elapsed));
  if (*seconds == 0)
    point.failure = fmt::format("line {} took under a second, which sacct does not resolve", record.line);
  if (*seconds > 0) point.seconds.push_back(*seconds);
}

}  // namespace

std::optional<Study> parse_sacct(std::string_view bytes, const fs::path& file, Kind kind) {
  std::array<std::vector<Record>, 2> jobs_and_steps;
  for (Record& record : records_in(bytes, file.string())) {
    if (!record.is_wrapping()) jobs_and_steps[record.is_step() ? 1 : 0].push_back(std::move(record));
  }
  // What tells the most runs apart; among equals, jobs and the largest unit.
  Study study{.name = file.stem().string(),
              .kind = kind,
              .facts = {{"timings", file.filename().string() + ", from sacct"}}};
  const std::vector<Record>* chosen = nullptr;
  std::size_t most = 0;
  for (const std::vector<Record>& records : jobs_and_steps) {
    for (const char* unit : {"node", "GPU", "task", "core"}) {
      if (distinct_counts(records, unit) <= most) continue;
      most = distinct_counts(records, unit);
      chosen = &records;
      study.unit = unit;
    }
  }
  if (chosen == nullptr) return std::nullopt;
  std::map<int, Timing> points;
  std::set<std::string> names;
  for (const Record& record : *chosen) {
    const int count = count_in(record, study.unit);
    if (count == 0) {
      study.warnings.push_back(fmt::format("{}:{}: it gives no number of {}, and is left out", file.string(),
                                           record.line, study.units()));
      continue;
    }
    add_timing(record, file.string(), points.try_emplace(count, Timing{count}).first->second);
    names.insert(record.get({"jobname"}));
  }
  for (auto& [count, point] : points) study.points.push_back(std::move(point));
  if (std::ranges::none_of(study.points, &Timing::has_time))
    throw InputError(fmt::format("{} has no run with a time: {}", file.string(), study.points[0].failure));
  if (names.size() > 1)
    study.warnings.push_back(fmt::format(
        "the jobs have {} names, and are all taken for one program; sacct --name chooses among them",
        names.size()));
  return study;
}

}  // namespace halocline::scaling
