#include "core/text_table.hpp"

#include <charconv>

namespace halocline {
namespace {

std::string replaced(const std::string& text, std::string_view old, std::string_view with) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, done)) {
    result.append(text, done, at - done).append(with);
    done = at + old.size();
  }
  return result.append(text, done);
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

}  // namespace

std::string_view trimmed(std::string_view text, std::string_view padding) {
  const std::size_t first = text.find_first_not_of(padding);
  return first == std::string_view::npos ? ""
                                         : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

// Numbers are ASCII, so UTF-16 loses nothing by losing its zeros.
std::string plain_text(std::string_view bytes) {
  std::string text(bytes);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) std::erase(text.erase(0, 2), '\0');
  if (bytes.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (const auto& [old, with] : {std::pair{"\u00A0", " "}, {"\u2212", "-"}, {"\r\n", "\n"}, {"\r", "\n"}})
    text = replaced(text, old, with);
  return text;
}

std::vector<TextLine> lines_with_content(const std::string& text) {
  std::vector<TextLine> lines;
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

Names cells_of(const std::string& line, char separator) {
  Names cells(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (quoted && line.compare(at, 2, "\"\"") == 0) {
      cells.back() += line[++at];
    } else if (c == '"' && (quoted || trimmed(cells.back()).empty())) {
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

}  // namespace halocline
