#include <fmt/format.h>

#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/text_table.hpp"
#include "scaling/study.hpp"

namespace halocline::scaling {
namespace {

/// "Wall time (s)" is wall, time and s.
Names words_of(const std::string& heading) {
  std::string text = lower_case(heading);
  std::ranges::replace_if(text, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; }, ' ');
  return cells_of(text, ' ');
}

/// How well a heading fits: 2 is the documented name, 1 another that says the same, and 0 neither.
int fit_for_ranks(const Names& words) {
  if (words == Names{"ranks"}) return 2;
  const Names nouns{"ranks", "processes", "procs", "nprocs", "np",
                    "tasks", "ntasks",    "cores", "gpus",   "nodes"};
  return !words.empty() && contains(nouns, words.back()) && !contains(words, "per") ? 1 : 0;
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

struct Header {
  std::size_t line = 0;
  char separator = ',';
  Names cells;
  std::size_t ranks = 0;
  std::size_t seconds = 0;
  double unit = 1;
};

class TimingsReader {
 public:
  TimingsReader(std::string_view bytes, const fs::path& file)
      : text_(as_utf8(plain_text(bytes))), file_(file.string()) {
    if (text_.find('\0') != std::string::npos)
      throw InputError(file_ + " is not text; save the sheet as CSV");
    find_header();
  }

  std::vector<Timing> read() {
    std::map<int, Timing> points;
    const auto status = std::ranges::find(header_.cells, "status", lower_case) - header_.cells.begin();
    for (const TextLine& line : lines_with_content(text_)) {
      Names cells = cells_of(line.text, header_.separator);
      if (line.number <= header_.line || cells == header_.cells) continue;
      if (cells.size() > header_.cells.size()) {
        refuse(line.number,
               fmt::format("this line has {} columns, but the header has {}{}", cells.size(),
                           header_.cells.size(),
                           header_.separator == ','
                               ? "; decimal commas need semicolons between the columns, or quotes"
                               : ""));
      }
      cells.resize(header_.cells.size() + 1);
      const int ranks = rank_count(cells[header_.ranks], line.number);
      Timing& point = points[ranks];
      point.ranks = ranks;
      point.is_shared = point.is_shared || lower_case(cells[status]) == "shared";
      if (cells[header_.seconds].empty() || contains({"failed"}, lower_case(cells[header_.seconds])) ||
          lower_case(cells[status]) == "failed") {
        point.failure = fmt::format("line {} gives it no time", line.number);
      } else {
        point.seconds.push_back(header_.unit * seconds(cells[header_.seconds], line.number));
      }
    }
    if (doubtful_ && !is_mark_settled_)
      refuse(doubtful_->number, fmt::format("the comma in '{}' could mark decimals or thousands; save the "
                                            "times without thousands, and with decimal points",
                                            doubtful_->text));
    if (std::ranges::none_of(points, [](const auto& item) { return item.second.has_time(); }))
      refuse(header_.line, "there are no timings under this header");
    std::vector<Timing> all;
    all.reserve(points.size());
    for (auto& [ranks, point] : points) all.push_back(std::move(point));
    return all;
  }

  [[nodiscard]] std::string title() const {
    const std::vector<TextLine> lines = lines_with_content(text_);
    if (lines.empty() || lines[0].number >= header_.line) return "";
    const Names cells = cells_of(lines[0].text, header_.separator);
    return cells.size() == 1 ? cells[0] : std::string(trimmed(lines[0].text, " \t,;"));
  }

 private:
  [[noreturn]] void refuse(std::size_t line, const std::string& cause) const {
    throw InputError(fmt::format("{}:{}: {}", file_, line, cause));
  }

  /// The best fitting line; among equals the last, since a title may use the same words.
  void find_header() {
    int best = 0;
    const Names lines = split(text_, '\n');
    for (std::size_t number = 1; number <= lines.size(); ++number) {
      const bool is_remark = trimmed(lines[number - 1]).starts_with('#');
      const std::string_view content = trimmed(lines[number - 1], " \t,;\"");
      if (best > 0 && !content.empty() && is_digit(content[0])) break;
      for (const char separator : {';', '\t', ',', ' '}) {
        const Names cells = cells_of(
            std::string(is_remark ? trimmed(lines[number - 1], "# ") : lines[number - 1]), separator);
        const int fit = best_fit(cells, fit_for_ranks) * best_fit(cells, fit_for_seconds);
        if (fit == 0 || fit < best || cells.size() < 2 || header_.line == number) continue;
        best = fit;
        header_ = {number, separator, cells};
      }
    }
    if (best == 0) throw InputError(file_ + " has no header with the columns 'ranks' and 'seconds'");
    header_.ranks = column(fit_for_ranks, "ranks");
    header_.seconds = column(fit_for_seconds, "seconds");
    header_.unit = unit_in(words_of(header_.cells[header_.seconds]));
    if (header_.unit == 0)
      refuse(header_.line,
             fmt::format("the column '{}' has no unit; call it 'seconds'", header_.cells[header_.seconds]));
  }

  static int best_fit(const Names& cells, int (*fit)(const Names&)) {
    int best = 0;
    for (const std::string& cell : cells) best = std::max(best, fit(words_of(cell)));
    return best;
  }

  [[nodiscard]] std::size_t column(int (*fit)(const Names&), std::string_view name) const {
    const auto fits = [&](const std::string& cell) {
      return fit(words_of(cell)) == best_fit(header_.cells, fit);
    };
    Names candidates;
    std::ranges::copy_if(header_.cells, std::back_inserter(candidates), fits);
    if (candidates.size() > 1)
      refuse(header_.line,
             fmt::format("the {0} could be in any of the columns '{1}'; call just one of them '{0}'", name,
                         joined(candidates, "', '")));
    return std::ranges::find_if(header_.cells, fits) - header_.cells.begin();
  }

  /// As in "1,024" or "1.024".
  static bool may_be_thousands(const std::string& cell) {
    const std::size_t mark = cell.find_first_of(".,");
    return mark >= 1 && mark <= 3 && cell[0] != '0' && cell.size() == mark + 4 &&
           parse_integer(cell.substr(mark + 1));
  }

  [[nodiscard]] int rank_count(const std::string& cell, std::size_t line) const {
    const double count = number_in(cell).value_or(0);
    if (may_be_thousands(cell))
      refuse(line, fmt::format("the mark in '{}' could be for decimals or thousands; write ranks without one",
                               cell));
    if (count < 1 || count > 1e9 || count != std::floor(count))
      refuse(line, fmt::format("expected a number of ranks, but found '{:.40}'", cell));
    return static_cast<int>(count);
  }

  double seconds(const std::string& cell, std::size_t line) {
    const std::size_t at = cell.find_last_of(".,");
    std::string plain = cell;
    if (at != std::string::npos) {
      if (decimals_ && decimals_->text[decimals_->text.find_last_of(".,")] != cell[at]) {
        refuse(line, fmt::format("'{}' here and '{}' on line {} mark their decimals differently, so one of "
                                 "the marks may be for thousands",
                                 cell, decimals_->text, decimals_->number));
      }
      decimals_ = {line, cell};
      const char grouping = cell[at] == ',' ? '.' : ',';
      if (at > 4 && cell[at - 4] == grouping) std::erase(plain, grouping);
      is_mark_settled_ = is_mark_settled_ || !may_be_thousands(cell);
      if (cell[at] == ',' && header_.separator != ';' && !doubtful_) doubtful_ = decimals_;
    }
    const double value = number_in(plain).value_or(0);
    if (std::isnan(value) || value <= 1e-12 || value >= 1e12)
      refuse(line, fmt::format("expected a time of more than 0, but found '{:.40}'", cell));
    return value;
  }

  std::string text_;
  std::string file_;
  Header header_;
  /// The last time with a decimal mark, and the first whose comma may not be one.
  std::optional<TextLine> decimals_;
  std::optional<TextLine> doubtful_;
  bool is_mark_settled_ = false;
};

}  // namespace

Study parse_timings(std::string_view bytes, const fs::path& file, Kind kind) {
  TimingsReader reader(bytes, file);
  const std::string title = reader.title();
  return {title.empty() ? file.stem().string() : title,
          kind,
          reader.read(),
          {{"timings", file.filename().string()}}};
}

}  // namespace halocline::scaling
