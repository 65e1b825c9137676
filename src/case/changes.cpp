#include "case/changes.hpp"

#include <fmt/format.h>

#include "case/document.hpp"

namespace halocline {
namespace {

struct Choice {
  std::string shown;
  std::string compared;
};

/// By their keys.
using Choices = std::map<std::string, Choice>;

std::string without_layout(const std::string& expression) {
  Names lines;
  for (std::string line : split(expression, '\n')) {
    line.erase(std::min(line.find('#'), line.size()));
    std::erase_if(line, [](unsigned char c) { return std::isspace(c) != 0; });
    if (!line.empty()) lines.push_back(line);
  }
  return joined(lines, "\n");
}

std::string value_text(const Entry& entry) {
  if (const auto* whole = std::get_if<Index>(&entry.value())) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&entry.value())) return fmt::format("{}", *real);
  if (const auto* flag = std::get_if<bool>(&entry.value())) return fmt::format("{}", *flag);
  if (entry.is_string()) return entry.string();
  Names items;
  for (const Entry& item : entry.children()) items.push_back(value_text(item));
  return "[" + joined(items) + "]";
}

void collect(const Entry& entry, Choices& choices, std::set<std::string>& words) {
  if (entry.is_table() || std::ranges::any_of(entry.children(), &Entry::is_table)) {
    for (const Entry& child : entry.children()) collect(child, choices, words);
  } else if (entry) {
    const std::string text = value_text(entry);
    const bool is_path = entry.key() == "file" || entry.key() == "dataset";
    choices[entry.path()] = {text, is_path ? text : without_layout(text)};
    words.merge(entry.words());
  }
}

/// With the parameters that they use. Others, such as one that only sets the number of steps, may change.
Choices choices_of(const Entry& root, const std::vector<Entry>& entries) {
  Choices choices;
  std::set<std::string> words;
  for (const Entry& entry : entries) collect(entry, choices, words);
  for (std::size_t known = 0; known != choices.size();) {
    known = choices.size();
    for (const Entry& parameter : root["parameters"].entries()) {
      if (words.contains(parameter.key())) collect(parameter, choices, words);
    }
  }
  return choices;
}

Choices physics_of(const Entry& root) {
  std::vector<Entry> entries{root["time"]["dt"], root["output"]["fields"], root["output"]["precision"],
                             root["output"]["dtype"], root["output"]["views"]};
  std::ranges::copy_if(root.entries(), std::back_inserter(entries), [](const Entry& section) {
    return !contains({"parameters", "time", "output"}, section.key());
  });
  Choices choices = choices_of(root, entries);
  choices.emplace("precision", Choice{"f64", "f64"});
  choices.emplace("output.precision", choices.at("precision"));
  // A view need have no key.
  for (const Entry& view : root["output"]["views"].entries()) choices[view.path()] = {};
  Names columns;
  for (const Entry& diagnostic : root["diagnostics"].entries()) columns.push_back(diagnostic.key());
  choices["the order of [diagnostics]"] = {joined(columns), joined(columns)};
  return choices;
}

std::optional<std::string> first_change(const Choices& before, const Choices& now) {
  const auto is_brief = [](const Choice& choice) {
    return choice.shown.size() <= 60 && choice.shown.find('\n') == std::string::npos;
  };
  std::map<std::string, std::string> changes;
  for (const auto& [key, old] : before) {
    const auto found = now.find(key);
    if (found == now.end()) {
      changes[key] = "has been removed";
    } else if (found->second.compared != old.compared) {
      changes[key] = is_brief(old) && is_brief(found->second)
                         ? fmt::format("has changed from '{}' to '{}'", old.shown, found->second.shown)
                         : "has changed";
    }
  }
  for (const auto& [key, choice] : now) {
    if (!before.contains(key)) changes[key] = "has been added";
  }
  // The default of this one follows the case's precision, which is then the key to name.
  if (changes.contains("precision")) changes.erase("output.precision");
  if (changes.empty()) return std::nullopt;
  return changes.begin()->first + " " + changes.begin()->second;
}

}  // namespace

CaseChanges compare_cases(const std::string& before, const std::string& now) {
  const Entry old = parse_document({"the case as it was run", before}).root;
  const Entry present = parse_document({"the case", now}).root;
  const auto stop_of = [](const Entry& root) { return choices_of(root, {root["time"]["stop"]}); };
  return {first_change(physics_of(old), physics_of(present)),
          first_change(stop_of(old), stop_of(present)).has_value()};
}

}  // namespace halocline
