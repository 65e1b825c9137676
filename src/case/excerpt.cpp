#include "case/excerpt.hpp"

#include <algorithm>
#include <charconv>

namespace halocline {
namespace {

bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

std::size_t characters(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

struct Escape {
  std::size_t written = 0;
  std::size_t decoded = 0;
};

Escape escape_at(std::string_view rest) {
  const char kind = rest.size() > 1 ? rest[1] : '\\';
  if (kind == ' ' || kind == '\t' || kind == '\n')
    return {std::min(rest.find_first_not_of(" \t\n", 1), rest.size()), 0};
  if (kind != 'u' && kind != 'U') return {2, 1};
  const std::string_view digits = rest.substr(2, kind == 'u' ? 4 : 8);
  unsigned code = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
  const auto above = [code](unsigned limit) -> std::size_t { return code > limit ? 1 : 0; };
  return {2 + digits.size(), 1 + above(0x7F) + above(0x7FF) + above(0xFFFF)};
}

}  // namespace

std::size_t offset_of(std::string_view text, std::size_t line, std::size_t column) {
  std::size_t at = 0;
  for (; line > 1 && at < text.size(); ++at) line -= text[at] == '\n' ? 1 : 0;
  for (; column > 1 && at < text.size() && text[at] != '\n'; --column) {
    ++at;
    while (at < text.size() && continues_character(text[at])) ++at;
  }
  return at;
}

std::size_t line_of(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::size_t offset_in_string(std::string_view text, std::size_t quote, std::size_t offset) {
  const bool multiline = text.substr(quote, 3) == std::string(3, text[quote]);
  std::size_t at = quote + (multiline ? 3 : 1);
  if (multiline && text.substr(at, 1) == "\n") ++at;
  while (at < text.size()) {
    const Escape next = text[quote] == '"' && text[at] == '\\' ? escape_at(text.substr(at)) : Escape{1, 1};
    if (next.decoded > offset) break;
    at += next.written;
    offset -= next.decoded;
  }
  return std::min(at, text.size());
}

std::string excerpt(std::string_view text, const Span& span) {
  constexpr std::size_t context = 100;
  const std::size_t line_start = text.substr(0, span.begin).rfind('\n') + 1;  // npos + 1 is 0
  const std::size_t line_end = std::min(text.find('\n', span.begin), text.size());
  std::size_t first = std::max(line_start + context, span.begin) - context;
  std::size_t last = std::min(line_end, span.begin + context);
  while (first < span.begin && continues_character(text[first])) ++first;
  while (last < line_end && continues_character(text[last])) ++last;

  std::string line(text.substr(first, last - first));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  const std::string lead = first > line_start ? "    ..." : "    ";
  const std::size_t indent = lead.size() + characters(text.substr(first, span.begin - first));
  const std::size_t width = characters(text.substr(span.begin, std::min(span.end, last) - span.begin));
  return "\n" + lead + line + (last < line_end ? "..." : "") + "\n" + std::string(indent, ' ') +
         std::string(std::max<std::size_t>(width, 1), '^');
}

}  // namespace halocline
