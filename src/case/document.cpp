#include "case/document.hpp"

#include <fmt/format.h>

#include <map>

#include "case/overrides.hpp"
#include "case/toml_text.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// The case's text and those that it includes, by their files.
using Texts = std::map<std::string, std::shared_ptr<const CaseText>>;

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
  const Names added = apply_overrides(root, source.overrides);
  Texts texts{{text->file, text}};
  std::vector<fs::path> included;
  const bool is_as_written = source.overrides.empty() && !root.contains("include");
  include_files(root, text, texts, included);
  Document document{to_entry(root, "", toml::key{}, texts, text),
                    is_as_written ? source.text : to_ordered_toml(root), added, included};
  if (!included.empty() && document.text.size() > limits::case_bytes)
    document.root.fail(fmt::format("with its included files, the case passes the limit of {}",
                                   format_bytes(limits::case_bytes)));
  return document;
}

}  // namespace halocline
