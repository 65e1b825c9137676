#include "scaling/table.hpp"

#include <fmt/format.h>

namespace halocline::scaling {
namespace {

/// The headings, and then the rows.
std::vector<Names> filled_columns(const Table& table) {
  std::vector<Names> lines(table.rows.size() + 1);
  for (std::size_t column = 0; column < table.headings.size(); ++column) {
    const auto cell = [&](const Names& row) { return column < row.size() ? row[column] : ""; };
    if (std::ranges::all_of(table.rows, &std::string::empty, cell)) continue;
    lines[0].push_back(table.headings[column]);
    for (std::size_t row = 0; row < table.rows.size(); ++row) lines[row + 1].push_back(cell(table.rows[row]));
  }
  return lines;
}

}  // namespace

std::string Table::for_terminal() const {
  const std::vector<Names> lines = filled_columns(*this);
  std::vector<std::size_t> widths(lines[0].size());
  for (const Names& line : lines) {
    for (std::size_t k = 0; k < widths.size(); ++k) widths[k] = std::max(widths[k], line[k].size());
  }
  std::string text;
  for (const Names& line : lines) {
    for (std::size_t k = 0; k < widths.size(); ++k) text += fmt::format("{:>{}}  ", line[k], widths[k]);
    text.erase(text.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

std::string Table::as_html() const {
  std::string text = "<div class=\"wide\"><table>\n";
  const char* tag = "th";
  for (const Names& line : filled_columns(*this)) {
    text += "<tr>";
    for (const std::string& cell : line) text += fmt::format("<{0}>{1}</{0}>", tag, markup_text(cell));
    text += "</tr>\n";
    tag = "td";
  }
  return text + "</table></div>\n";
}

}  // namespace halocline::scaling
