#include "core/number_table.hpp"

#include <fmt/format.h>

#include <numeric>
#include <span>

#include "core/error.hpp"
#include "core/text_table.hpp"

namespace halocline {
namespace {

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

/// Also true of 1,250.5 and 5%, which are refused: a column of those must not be passed over as names.
bool looks_numeric(std::string_view cell) {
  std::string plain;
  for (std::size_t at = 0; at < cell.size();) {
    const std::size_t first = std::min(cell.find_first_not_of(",. '\u202F\u2019", at), cell.size());
    const auto digits = std::ranges::find_if_not(cell.substr(first), is_digit) - (cell.begin() + first);
    if (first > at && digits == 3) at = first;  // a mark between thousands
    plain += cell[at++];
  }
  return number_in(std::string(trimmed(plain, " %"))).has_value();
}

/// The columns that have a number in some row. Under a heading, any other holds names or remarks.
std::vector<std::size_t> numeric_columns(std::span<const TextLine> rows, char separator,
                                         std::size_t columns) {
  std::vector<bool> has_number(columns);
  for (const TextLine& row : rows) {
    const Names cells = cells_of(row.text, separator);
    for (std::size_t k = 0; k < std::min(columns, cells.size()); ++k)
      has_number[k] = has_number[k] || number_in(cells[k]) || looks_numeric(cells[k]);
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
  const std::vector<TextLine> lines = lines_with_content(text);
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
      if (!value) {
        throw InputError(fmt::format(
            "{}:{}: expected a number, but found '{:.40}'{}", file, number, cells[column],
            looks_numeric(cells[column]) ? "; save it without thousands separators or a percent sign" : ""));
      }
      table.values.push_back(*value);
    }
  }
  return table;
}

}  // namespace halocline
