#include "case/toml_text.hpp"

#include <fmt/format.h>

#include <sstream>

#include "case/excerpt.hpp"
#include "core/error.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// Past the string or comment that begins at `at`, or past that one character.
std::size_t skip(std::string_view text, std::size_t at) {
  const char c = text[at];
  if (c == '#') return std::min(text.find('\n', at), text.size());
  if (c != '"' && c != '\'') return at + 1;
  const std::string quotes(text.substr(at, 3) == std::string(3, c) ? 3 : 1, c);
  at += quotes.size();
  while (at < text.size() && text.substr(at, quotes.size()) != quotes) {
    at += c == '"' && text[at] == '\\' ? 2 : 1;
  }
  at += quotes.size();
  while (quotes.size() == 3 && at < text.size() && text[at] == c) ++at;
  return at;
}

std::string assignment_line(const toml::key& key, const toml::node& value) {
  toml::table one;
  toml::node& copy = one.insert(key, value).first->second;
  if (toml::table* table = copy.as_table()) table->is_inline(true);
  if (copy.is_array_of_tables()) {
    for (toml::node& item : *copy.as_array()) item.as_table()->is_inline(true);
  }
  return to_toml(one);
}

}  // namespace

std::string plain_text(const GivenCase& source) {
  std::string_view text = source.text;
  const auto refuse = [&](const std::string& cause) {
    throw InputError(source.path.string() + ": " + cause);
  };
  if (text.starts_with("\x89HDF")) refuse("this is an HDF5 file; a case is a TOML text file");
  if (text.size() > limits::case_bytes) {
    refuse(fmt::format("the case is larger than the limit of {}; put arrays in HDF5 files",
                       format_bytes(limits::case_bytes)));
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    refuse("the file is UTF-16; save it as UTF-8");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) != "\r\n") plain += text[at] == '\r' ? '\n' : text[at];
  }
  return plain;
}

void check_key_depth(const std::string& file, std::string_view text) {
  int dots = 0;
  for (std::size_t at = 0; at < text.size(); at = skip(text, at)) {
    if (text[at] == '\n' || text[at] == '=' || text[at] == ',') dots = 0;
    if (text[at] == '.' && ++dots >= longest_dotted_key) {
      throw InputError(fmt::format("{}:{}: a key is nested more than {} deep", file, line_of(text, at),
                                   longest_dotted_key));
    }
  }
}

toml::table parse_file(const CaseText& source) {
  check_key_depth(source.file, source.text);
  try {
    return toml::parse(source.text, source.file);
  } catch (const toml::parse_error& error) {
    const auto [line, column] = error.source().begin;
    const std::size_t at = offset_of(source.text, line, column);
    throw InputError(fmt::format("{}:{}: this is not valid TOML (text and expressions need quotes): {}{}",
                                 source.file, line, error.description(), excerpt(source.text, {at, at})));
  }
}

std::string to_toml(const toml::table& table) {
  std::ostringstream text;
  text << toml::toml_formatter(
              table, toml::format_flags::allow_unicode_strings | toml::format_flags::allow_multi_line_strings)
       << '\n';
  return text.str();
}

std::vector<const toml::key*> keys_in_order(const toml::table& table) {
  std::vector<const toml::key*> keys;
  for (const auto& [name, item] : table) keys.push_back(&name);
  std::ranges::stable_sort(keys, {}, [](const toml::key* name) {
    const auto [line, column] = name->source().begin;
    return std::tuple(line == 0, line, column);
  });
  return keys;
}

std::string to_ordered_toml(const toml::table& root) {
  std::string top;
  std::string sections;
  for (const toml::key* name : keys_in_order(root)) {
    const toml::table* section = root.get(*name)->as_table();
    if (section == nullptr || !is_identifier(name->str())) {
      top += assignment_line(*name, *root.get(*name));
      continue;
    }
    sections += fmt::format("\n[{}]\n", name->str());
    for (const toml::key* key : keys_in_order(*section))
      sections += assignment_line(*key, *section->get(*key));
  }
  return top + sections;
}

}  // namespace halocline
