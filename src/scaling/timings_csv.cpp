#include <fmt/format.h>

#include <cmath>
#include <map>

#include "core/error.hpp"
#include "scaling/sacct.hpp"
#include "support/table_numbers.hpp"

namespace halocline::scaling {
namespace {

/// "Wall time (s)" is wall, time and s.
Names words_of(const std::string& heading) {
  std::string text = lower_case(heading);
  std::ranges::replace_if(text, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; }, ' ');
  return cells_of(text, ' ');
}

/// What a heading counts; empty if it is none of those.
std::string counted_by(const Names& words) {
  const std::map<std::string, Names> nouns{{"rank", {"ranks", "np"}},
                                           {"process", {"processes", "procs", "nprocs"}},
                                           {"task", {"tasks", "ntasks"}},
                                           {"core", {"cores"}},
                                           {"GPU", {"gpus"}},
                                           {"node", {"nodes"}}};
  for (const auto& [unit, spellings] : nouns) {
    if (!words.empty() && contains(spellings, words.back()) && !contains(words, "per")) return unit;
  }
  return "";
}

/// How well a heading fits: 2 is the documented name, 1 another that says the same, and 0 neither.
int fit_for_ranks(const Names& words) {
  if (words == Names{"ranks"}) return 2;
  return counted_by(words).empty() ? 0 : 1;
}

/// The seconds in the unit that a heading ends with, or 0.
double unit_in(const Names& words) {
  return words.empty() || contains(words, "per") || words.back() == "m" || words.back() == "d" ||
                 is_digit(words.back()[0])
             ? 0
             : parse_duration("1" + (words.back() == "secs" ? "s" : words.back())).value_or(0);
}

int fit_for_seconds(const Names& words) {
  if (words == Names{"seconds"} || words == Names{"seconds", "s"}) return 2;
  const bool names_time = std::ranges::any_of(words, [](const std::string& word) {
    return word.ends_with("time") || word == "elapsed" || word == "wall";
  });
  // "min" alone may be a minimum, and "cells/s" is a rate.
  return names_time || words == Names{"secs"} ? 1 : 0;
}

int best_fit(const Names& cells, int (*fit)(const Names&)) {
  int best = 0;
  for (const std::string& cell : cells) best = std::max(best, fit(words_of(cell)));
  return best;
}

int fit_for_header(const Names& cells) {
  return cells.size() < 2 ? 0 : best_fit(cells, fit_for_ranks) * best_fit(cells, fit_for_seconds);
}

std::size_t column_for(const TextTable& table, int (*fit)(const Names&), std::string_view name) {
  const auto fits = [&](const std::string& cell) {
    return fit(words_of(cell)) == best_fit(table.headings, fit);
  };
  Names candidates;
  std::ranges::copy_if(table.headings, std::back_inserter(candidates), fits);
  if (candidates.size() > 1) {
    table.refuse(table.header.number,
                 fmt::format("the {0} could be in any of the columns '{1}'; call just one of them '{0}'",
                             name, joined(candidates, "', '")));
  }
  return std::ranges::find_if(table.headings, fits) - table.headings.begin();
}

int rank_count(const TextTable& table, const std::string& cell, std::size_t line) {
  const double count = number_in(cell).value_or(0);
  if (may_be_thousands(cell))
    table.refuse(
        line,
        fmt::format("the mark in '{}' could be for decimals or thousands; write ranks without one", cell));
  if (count < 1 || count > 1e9 || count != std::floor(count))
    table.refuse(line, fmt::format("expected a number of ranks, but found '{:.40}'", cell));
  return static_cast<int>(count);
}

/// Nothing unless the cell is like 01:23:45. With one colon, the heading must say what the parts are.
std::optional<double> clock_time(const TextTable& table, std::string cell, const std::string& heading,
                                 std::size_t line) {
  const auto colons = std::ranges::count(cell, ':');
  if (colons == 0) return std::nullopt;
  std::ranges::replace(cell, ',', '.');
  const std::string form = lower_case(heading);
  const bool has_fraction = cell.find('.') != std::string::npos;
  if (colons == 1 && !has_fraction && form.find("m:s") == std::string::npos) {
    if (form.find("h:m") == std::string::npos)
      table.refuse(
          line,
          fmt::format(
              "'{:.40}' could be hours and minutes, or minutes and seconds; put h:mm or m:ss in the heading",
              cell));
    cell += ":00";
  }
  const std::size_t point = std::min(cell.find('.'), cell.size());
  const std::optional<double> whole = parse_duration(cell.substr(0, point));
  const std::optional<double> fraction = number_in("0" + cell.substr(point));
  if (!whole || !fraction)
    table.refuse(line, fmt::format("expected a time such as 01:23:45, but found '{:.40}'", cell));
  return whole.value_or(0) + fraction.value_or(0);
}

/// A report's own table has the unit in a column.
std::string unit_of(const TextTable& table) {
  const std::size_t column = std::ranges::find(table.headings, "unit") - table.headings.begin();
  const Names cells = table.cells(table.rows.front());
  const std::string own = column < cells.size() ? counted_by(words_of(cells[column])) : "";
  return own.empty() ? counted_by(words_of(table.headings[column_for(table, fit_for_ranks, "ranks")])) : own;
}

std::vector<Timing> timings_in(TextTable& table) {
  const Names& headings = table.headings;
  const std::size_t ranks = column_for(table, fit_for_ranks, "ranks");
  const std::size_t seconds = column_for(table, fit_for_seconds, "seconds");
  const auto status = std::ranges::find(headings, "status", lower_case) - headings.begin();
  const double unit = unit_in(words_of(headings[seconds]));
  std::map<int, Timing> points;
  TableNumbers numbers(table);
  for (const TextLine& row : table.rows) {
    if (row.text == table.header.text) continue;
    Names cells = table.cells(row);
    if (cells.size() > headings.size()) {
      table.refuse(
          row.number,
          fmt::format("this line has {} columns, but the header has {}{}", cells.size(), headings.size(),
                      table.separator == ','
                          ? "; decimal commas need semicolons between the columns, or quotes"
                          : ""));
    }
    cells.resize(headings.size() + 1);
    const int count = rank_count(table, cells[ranks], row.number);
    Timing& point = points[count];
    point.ranks = count;
    point.is_shared = point.is_shared || lower_case(cells[status]) == "shared";
    if (cells[seconds].empty() || lower_case(cells[seconds]) == "failed" ||
        lower_case(cells[status]) == "failed") {
      point.failure = fmt::format("line {} gives it no time", row.number);
      continue;
    }
    const std::optional<double> on_clock = clock_time(table, cells[seconds], headings[seconds], row.number);
    if (!on_clock && unit == 0)
      table.refuse(table.header.number,
                   fmt::format("the column '{}' has no unit; call it 'seconds'", headings[seconds]));
    const double time = on_clock ? *on_clock : numbers.read(cells[seconds], row.number);
    if (std::isnan(time) || time <= 1e-12 || time >= 1e12)
      table.refuse(row.number,
                   fmt::format("expected a time of more than 0, but found '{:.40}'", cells[seconds]));
    point.seconds.push_back(on_clock ? time : unit * time);
  }
  numbers.settle();
  if (std::ranges::none_of(points, [](const auto& item) { return item.second.has_time(); }))
    table.refuse(table.header.number, "there are no timings under this header");
  std::vector<Timing> all;
  all.reserve(points.size());
  for (auto& [count, point] : points) all.push_back(std::move(point));
  return all;
}

}  // namespace

Study parse_timings(std::string_view bytes, const fs::path& file, Kind kind) {
  if (std::optional<Study> study = parse_sacct(bytes, file, kind)) return std::move(*study);
  TextTable table = read_text_table(bytes, file.string(), fit_for_header);
  if (table.headings.empty())
    throw InputError(file.string() + " has no header with the columns 'ranks' and 'seconds'");
  Study study{table.title.empty() ? file.stem().string() : table.title,
              kind,
              timings_in(table),
              {{"timings", file.filename().string()}}};
  study.warnings = table.warnings;
  study.unit = unit_of(table);
  return study;
}

}  // namespace halocline::scaling
