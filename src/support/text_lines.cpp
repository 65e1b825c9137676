#include "support/text_lines.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <memory>

#include "core/error.hpp"
#include "support/table_numbers.hpp"

namespace halocline {
namespace {

std::string from_utf16(std::string bytes) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"), iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv(converter.get(), &from, &left, &to, &room);
  // If it did not convert, a zero byte makes the caller refuse it.
  return left == 0 ? text.substr(0, text.size() - room) : std::string(1, '\0');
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

/// With plain line breaks, spaces and minus signs.
Names plain_lines(std::string_view bytes, const std::string& file) {
  std::string text(bytes);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) text = from_utf16(text);
  if (text.find('\0') != std::string::npos)
    throw InputError(
        fmt::format("{} is neither text nor an array in a known format; save a sheet as CSV", file));
  for (const auto& [old, with] : {std::pair{"\uFEFF", ""},
                                  {"\u00A0", " "},
                                  {"\u2212", "-"},
                                  {"\r\r\n", "\n"},
                                  {"\r\n", "\n"},
                                  {"\r", "\n"}})
    text = replaced(text, old, with);
  return split(text, '\n');
}

/// A # begins a comment after a number or before a blank, and not in a name such as "Well #2".
std::string_view without_comment(std::string_view line) {
  bool is_quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    is_quoted = is_quoted != (line[at] == '"');
    if (is_quoted || line[at] != '#' || is_spreadsheet_error(line.substr(at))) continue;
    const std::string_view before = trimmed(line.substr(0, at));
    const bool follows_number =
        number_in(std::string(before.substr(before.find_last_of(cell_separators) + 1))).has_value();
    if (follows_number || trimmed(line.substr(at + 1, 1)).empty()) return line.substr(0, at);
  }
  return line;
}

}  // namespace

std::vector<SourceLine> lines_in(std::string_view bytes, const std::string& file) {
  Names texts = plain_lines(bytes, file);
  using enum SourceLine::Kind;
  std::vector<SourceLine> lines;
  for (std::size_t k = 0; k < texts.size(); ++k) {
    SourceLine line{{k + 1, std::move(texts[k])}};
    // A cell in quotes may go on to the next line.
    const auto is_open = [](const std::string& text) { return std::ranges::count(text, '"') % 2 == 1; };
    if (k + 1 < texts.size() && is_open(line.text) && is_open(texts[k + 1]) &&
        (line.text.starts_with('"') ||
         cell_separators.find(line.text[line.text.rfind('"') - 1]) != std::string::npos))
      line.text += " " + texts[++k];
    const std::string_view text = trimmed(line.text);
    if ((text.starts_with('#') && !is_spreadsheet_error(text)) || text.starts_with('%') ||
        text.starts_with("//") || (lines.empty() && trimmed(text, "\"").starts_with("sep="))) {
      line.kind = Comment;
      line.text = text;
    } else if (!text.empty()) {
      line.indent = line.text.find_first_not_of(' ');
      line.text = trimmed(without_comment(line.text), " ");
      line.kind = trimmed(line.text, " \t,;\"").empty() ? EmptyCells : Content;
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::string_view trimmed(std::string_view text, std::string_view padding) {
  const std::size_t first = text.find_first_not_of(padding);
  return first == std::string_view::npos ? ""
                                         : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

Names cells_of(std::string_view line, char separator) {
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

}  // namespace halocline
