#include "case/overrides.hpp"

#include <fmt/format.h>

#include "case/toml_text.hpp"
#include "core/error.hpp"

namespace halocline {
namespace {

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

}  // namespace

Names apply_overrides(toml::table& root, const Names& overrides) {
  Names added;
  for (const std::string& assignment : overrides) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--set {}: expected dotted.key=VALUE", assignment));
    }
    std::string key = assignment.substr(0, equals);
    key.erase(key.find_last_not_of(' ') + 1);
    if (apply_override(root, key, assignment.substr(equals + 1))) added.push_back(key);
  }
  return added;
}

}  // namespace halocline
