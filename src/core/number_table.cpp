#include "core/number_table.hpp"

#include <fmt/core.h>

#include <charconv>
#include <numeric>
#include <span>

#include "core/error.hpp"

namespace halocline {
namespace {

struct Line {
  std::size_t number = 0;
  std::string text;
};

std::string_view trimmed(std::string_view text, std::string_view padding = " \t") {
  const std::size_t first = text.find_first_not_of(padding);
  return first == std::string_view::npos ? ""
                                         : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

std::string replaced(const std::string& text, std::string_view old, std::string_view with) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, done)) {
    result.append(text, done, at - done).append(with);
    done = at + old.size();
  }
  return result.append(text, done);
}

/// Numbers are ASCII, so UTF-16 loses nothing by losing its zeros.
std::string plain_text(std::string_view bytes) {
  std::string text(bytes);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) std::erase(text.erase(0, 2), '\0');
  if (bytes.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (const auto& [old, with] : {std::pair{"\u00A0", " "}, {"\u2212", "-"}, {"\r\n", "\n"}, {"\r", "\n"}})
    text = replaced(text, old, with);
  return text;
}

/// Where a comment begins. A spreadsheet's error, such as #DIV/0! or #N/A, is no comment, and must not pass
/// as one.
std::size_t comment_in(std::string_view line) {
  const std::size_t mark = line.find('#');
  if (mark == std::string_view::npos) return mark;
  const std::string_view word = line.substr(mark, line.find_first_of(" \t,;\"", mark) - mark);
  const bool is_error = word.size() > 2 && (word.ends_with('!') || word.ends_with('?') ||
                                            contains({"#N/A", "#N/D", "#NV"}, word));
  return is_error ? std::string_view::npos : mark;
}

std::vector<Line> lines_with_content(const std::string& text) {
  std::vector<Line> lines;
  std::size_t number = 0;
  for (const std::string& whole : split(text, '\n')) {
    ++number;
    const std::string_view line = trimmed(std::string_view(whole).substr(0, comment_in(whole)), " ");
    const bool is_remark =
        line.starts_with('%') || line.starts_with("//") || (lines.empty() && line.starts_with("sep="));
    if (!is_remark && !trimmed(line, " \t,;\"").empty()) lines.push_back({number, std::string(line)});
  }
  return lines;
}

/// A space stands for any run of blanks.
Names cells_of(const std::string& line, char separator) {
  Names cells(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (!quoted && (c == separator || (separator == ' ' && c == '\t'))) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  if (separator == ' ') std::erase(cells, "");
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> number_in(std::string cell) {
  if (cell.find('.') == std::string::npos) std::ranges::replace(cell, ',', '.');
  std::ranges::replace_if(
      cell, [](char c) { return c == 'D' || c == 'd'; }, 'e');  // as Fortran writes exponents
  if (cell.starts_with('+')) cell.erase(0, 1);
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc{} || end != cell.data() + cell.size()) return std::nullopt;
  return value;
}

/// The first separator that makes several numbers of the last line. The last line is never a header.
char separator_of(const std::string& line) {
  if (line.find(';') != std::string::npos) return ';';
  for (const char separator : {'\t', ' '}) {
    const Names cells = cells_of(line, separator);
    const auto is_number = [](const std::string& cell) {
      return !cell.starts_with(',') && !cell.ends_with(',') && number_in(cell);
    };
    if (cells.size() > 1 && std::ranges::all_of(cells, is_number)) return separator;
  }
  if (line.find('\t') != std::string::npos && line.find(",\t") == std::string::npos) return '\t';
  return line.find(',') != std::string::npos ? ',' : ' ';
}

/// The columns that have a number in some row. Under a heading, any other holds names or remarks.
std::vector<std::size_t> numeric_columns(std::span<const Line> rows, char separator, std::size_t columns) {
  std::vector<bool> has_number(columns);
  for (const Line& row : rows) {
    const Names cells = cells_of(row.text, separator);
    for (std::size_t k = 0; k < std::min(columns, cells.size()); ++k)
      has_number[k] = has_number[k] || number_in(cells[k]);
    if (std::ranges::count(has_number, false) == 0) break;
  }
  std::vector<std::size_t> numeric;
  for (std::size_t k = 0; k < columns; ++k) {
    if (has_number[k]) numeric.push_back(k);
  }
  return numeric;
}

}  // namespace

NumberTable parse_number_table(std::string_view bytes, const std::string& file) {
  const std::string text = plain_text(bytes);
  if (text.find('\0') != std::string::npos)
    throw InputError(fmt::format("{} is neither text nor an array in a known format", file));
  const std::vector<Line> lines = lines_with_content(text);
  if (lines.empty()) throw InputError(fmt::format("{} has no numbers", file));
  const char separator = separator_of(lines.back().text);
  const Names first = cells_of(lines[0].text, separator);
  const bool has_headers =
      std::ranges::none_of(first, [](const std::string& cell) { return number_in(cell).has_value(); });
  const std::span rows = std::span(lines).subspan(has_headers ? 1 : 0);
  if (rows.empty()) throw InputError(fmt::format("{} has no numbers", file));
  std::vector<std::size_t> columns =
      has_headers ? numeric_columns(rows, separator, first.size()) : std::vector<std::size_t>{};
  if (columns.empty()) {
    columns.resize(first.size());
    std::iota(columns.begin(), columns.end(), 0);
  }

  NumberTable table{.shape = {std::ssize(rows), std::ssize(columns)}};
  for (std::size_t k = 0; has_headers && k < columns.size(); ++k) table.headers.push_back(first[columns[k]]);
  for (const auto& [number, line] : rows) {
    const Names cells = cells_of(line, separator);
    if (cells.size() > first.size() || cells.size() <= columns.back()) {
      throw InputError(fmt::format("{}:{}: this line has {}, but line {} has {}", file, number,
                                   counted(std::ssize(cells), "column"), lines[0].number, first.size()));
    }
    for (const std::size_t column : columns) {
      const auto value = number_in(cells[column]);
      if (!value)
        throw InputError(
            fmt::format("{}:{}: expected a number, but found '{:.40}'", file, number, cells[column]));
      table.values.push_back(*value);
    }
  }
  return table;
}

}  // namespace halocline
