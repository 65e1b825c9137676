// TOML text and overrides to a tree of entries. Only this file sees toml++.
#include "case/document.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <map>
#include <sstream>

#include "case/excerpt.hpp"
#include "core/error.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

constexpr int longest_dotted_key = 32;

/// Without a byte-order mark or carriage returns.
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

/// toml++ limits nested values but not dotted keys, which would overflow the stack.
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

/// The case's text and those that it includes, by their files.
using Texts = std::map<std::string, std::shared_ptr<const CaseText>>;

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

/// toml++ sorts keys by name. What overrides add has no place in the file, and goes last.
std::vector<const toml::key*> keys_in_order(const toml::table& table) {
  std::vector<const toml::key*> keys;
  for (const auto& [name, item] : table) keys.push_back(&name);
  std::ranges::stable_sort(keys, {}, [](const toml::key* name) {
    const auto [line, column] = name->source().begin;
    return std::tuple(line == 0, line, column);
  });
  return keys;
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

/// The order of a section's keys is kept, since that of the diagnostics has a meaning.
std::string in_order(const toml::table& root) {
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

/// A table whose key "v" has the value: TOML if it reads as that, and otherwise plain text.
toml::table parse_value(const std::string& value, const std::string& flag) {
  check_key_depth(flag, value.starts_with('{') || value.starts_with('[') ? value : "");
  try {
    if (value.find('\n') == std::string::npos) return toml::parse("v = " + value, flag);
  } catch (const toml::parse_error& error) {
    if (value.find_first_of("{[\"'") == 0) {
      throw InputError(fmt::format("{}: the value is not valid TOML: {}", flag, error.description()));
    }
  }
  try {
    return toml::parse(to_toml(toml::table{{"v", value}}), flag);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}: the value is not plain UTF-8 text: {}", flag, error.description()));
  }
}

/// For a key such as `sources[0]`.
toml::table& listed_table(toml::table& parent, const std::string& key) {
  const std::size_t bracket = key.find('[');
  toml::array* list = parent[key.substr(0, bracket)].as_array();
  const Index index = parse_integer(key.substr(bracket + 1, key.size() - bracket - 2)).value_or(-1);
  toml::table* table = list != nullptr && index >= 0 ? list->get_as<toml::table>(index) : nullptr;
  if (table == nullptr) throw InputError(fmt::format("--set: the case has no {}; lists count from 0", key));
  return *table;
}

/// The table at `key`. A short form, such as `x = 256`, becomes the table that it stands for.
toml::table& descend(toml::table& parent, const std::string& key) {
  if (key.ends_with(']')) return listed_table(parent, key);
  toml::node* node = parent.get(key);
  if (node != nullptr && node->is_array()) {
    throw InputError(fmt::format("--set: '{0}' is a list; name one of its items, as in {0}[0]", key));
  }
  if (node != nullptr && node->is_table()) return *node->as_table();
  toml::table table;
  if (node != nullptr && key == "boundary") table.insert("default", std::move(*node));
  if (node != nullptr && key.size() == 1 && node->is_number()) table.insert("cells", std::move(*node));
  return *parent.insert_or_assign(key, std::move(table)).first->second.as_table();
}

/// Returns whether the key is new.
bool apply_override(toml::table& root, const std::string& dotted_key, const std::string& value) {
  const Names keys = split(dotted_key, '.');
  if (contains(keys, "") || keys.size() > longest_dotted_key) {
    throw InputError(fmt::format("--set: '{}' is not a key such as parameters.alpha", dotted_key));
  }
  toml::table* table = &root;
  for (std::size_t k = 0; k + 1 < keys.size(); ++k) table = &descend(*table, keys[k]);
  if (dotted_key == "time.steps") table->erase("end");
  if (dotted_key == "time.end") table->erase("steps");
  if (dotted_key == "model.update") table->erase("equations");
  if (dotted_key == "model.update") table->erase("integrator");
  if (dotted_key == "model.equations") table->erase("update");
  toml::table parsed = parse_value(value, "--set " + dotted_key);
  return table->insert_or_assign(keys.back(), std::move(*parsed.get("v"))).second;
}

Entry to_entry(const toml::node& node, const std::string& path, const toml::key& key, const Texts& texts,
               std::shared_ptr<const CaseText> source) {
  const toml::source_region& region = node.source();
  const bool is_in_file = region.path && texts.contains(*region.path);
  if (is_in_file) source = texts.at(*region.path);
  Entry::Origin origin{.source = source,
                       .key_line = key.source().begin.line,
                       .line = region.begin.line,
                       .column = region.begin.column};
  // A table in a list has no key of its own.
  if (path.ends_with(']')) origin.key_line = region.begin.line;
  if (region.path && !is_in_file) origin.flag = *region.path;
  Entry::Value value = Entry::Other{};
  if (const auto* flag = node.as_boolean()) value = flag->get();
  if (const auto* whole = node.as_integer()) value = Index{whole->get()};
  if (const auto* real = node.as_floating_point()) value = real->get();
  if (const auto* text = node.as_string()) value = text->get();
  if (const auto* array = node.as_array()) {
    Entry::List list;
    for (const toml::node& item : *array) {
      const std::string place = item.is_table() ? fmt::format("{}[{}]", path, list.entries.size()) : path;
      list.entries.push_back(to_entry(item, place, key, texts, source));
    }
    value = std::move(list);
  }
  if (const auto* table = node.as_table()) {
    Entry::Table ordered;
    for (const toml::key* name : keys_in_order(*table)) {
      const std::string child = path + (path.empty() ? "" : ".") + std::string(name->str());
      ordered.entries.push_back(to_entry(*table->get(name->str()), child, *name, texts, source));
    }
    value = std::move(ordered);
  }
  return {path, std::string(key.str()), std::move(origin), std::move(value)};
}

/// "f(a, b)" and "f(x)" define the same thing.
std::string defined_by(const toml::key& key) {
  const std::string_view text = key.str();
  return std::string(text.substr(0, text.find_first_of(" (")));
}

/// What `own` defines itself stays.
void take_definitions(toml::table& own, toml::table& included) {
  for (auto&& [name, section] : included) {
    toml::table* into = own.emplace<toml::table>(name.str()).first->second.as_table();
    if (into == nullptr) continue;
    std::set<std::string> taken;
    for (const auto& [key, value] : *into) taken.insert(defined_by(key));
    for (auto&& [key, value] : *section.as_table()) {
      if (!taken.contains(defined_by(key))) into->insert(key, std::move(value));
    }
  }
}

/// Merges into `root` the files that it includes, and theirs. Each is read once.
void include_files(toml::table& root, const std::shared_ptr<const CaseText>& own, Texts& texts,
                   std::vector<fs::path>& read) {
  const toml::node* named = root.get("include");
  if (named == nullptr) return;
  const Entry list = to_entry(*named, "include", root.find("include")->first, texts, own);
  root.erase("include");
  toml::table all;
  std::map<std::string, std::string> definers;
  for (const Entry& item : list.is_list() ? list.list() : std::vector{list}) {
    const fs::path path = (fs::path(own->file).parent_path() / item.string()).lexically_normal();
    if (texts.contains(path.string())) continue;
    if (read.size() == limits::includes)
      item.fail(fmt::format("a case may include at most {} files", limits::includes));
    const auto bytes = read_file(read.emplace_back(path), limits::case_bytes);
    if (!bytes) item.fail(fmt::format("cannot read {}: {}", path.string(), system_message()));
    const auto text = texts[path.string()] =
        std::make_shared<const CaseText>(CaseText{path.string(), plain_text({path, *bytes})});
    toml::table file = parse_file(*text);
    include_files(file, text, texts, read);
    for (const Entry sections = to_entry(file, "", toml::key{}, texts, text);
         const Entry& section : sections.entries()) {
      if (section.key() != "functions" && section.key() != "parameters")
        section.fail("an included file holds only [functions] and [parameters]");
      for (const Entry& entry : section.entries()) {
        const std::string name = defined_by(toml::key(entry.key()));
        if (const auto [other, is_new] = definers.emplace(section.key() + name, text->file);
            other->second != text->file)
          item.fail(fmt::format("{} and {} both define '{}'", other->second, text->file, name));
      }
    }
    take_definitions(all, file);
  }
  take_definitions(root, all);
}

}  // namespace

Document parse_document(const GivenCase& source) {
  const auto text = std::make_shared<const CaseText>(CaseText{source.path.string(), plain_text(source)});
  toml::table root = parse_file(*text);
  Names added;
  for (const std::string& assignment : source.overrides) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--set {}: expected dotted.key=VALUE", assignment));
    }
    std::string key = assignment.substr(0, equals);
    key.erase(key.find_last_not_of(' ') + 1);
    if (apply_override(root, key, assignment.substr(equals + 1))) added.push_back(key);
  }
  Texts texts{{text->file, text}};
  std::vector<fs::path> included;
  const bool is_as_written = source.overrides.empty() && !root.contains("include");
  include_files(root, text, texts, included);
  Document document{to_entry(root, "", toml::key{}, texts, text),
                    is_as_written ? source.text : in_order(root), added, included};
  if (!included.empty() && document.text.size() > limits::case_bytes)
    document.root.fail(fmt::format("with its included files, the case passes the limit of {}",
                                   format_bytes(limits::case_bytes)));
  return document;
}

}  // namespace halocline
