#include "case/components.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ir/limits.hpp"

namespace halocline {
namespace {

/// An array with no items yet, but with their labels if they have any.
Symbolic read_components(const Entry& entry, Expansion& expansion) {
  Names labels;
  if (entry.is_string() && entry.string() == "axes") {
    if (expansion.dims() == 0)
      entry.fail("this needs the grid's axes; name them under [grid], if only as x = {}");
    labels = names_of_axes(expansion.dims());
  }
  for (const Entry& item : entry.children()) {
    const std::string& label = item.string();
    if (!is_identifier(label) || contains(keys_of_a_field(), label) || label == "components")
      item.fail(fmt::format(
          "'{:.100}' cannot name a component; use letters, digits and underscores, and no key of a field",
          label));
    if (contains(labels, label)) item.fail(fmt::format("two components are called '{}'", label));
    if (labels.size() > limits::fields) break;
    labels.push_back(label);
  }
  const double count =
      labels.empty() && !entry.is_list() ? expansion.number(entry) : static_cast<double>(labels.size());
  if (count < 1 || count > limits::fields || count != std::floor(count)) {
    entry.fail(fmt::format("expected a number from 1 to {}, a list of names, or \"axes\"", limits::fields));
  }
  return Symbolic::of(std::vector<Symbolic>(static_cast<std::size_t>(count)), labels);
}

Entry rules_for(const Entry& rules, Pick pick) {
  if (!rules.is_table()) return for_component(rules, pick);
  return rules.with_children([&](const Entry& inner) { return rules_for(inner, pick); });
}

/// "own" and "others" stand for axes, by the component's name.
Entry stagger_for(const Entry& stagger, const std::string& label, int dims) {
  if (!stagger.is_string() || (stagger.string() != "own" && stagger.string() != "others")) return stagger;
  if (label.find_first_not_of("xyz") != std::string::npos)
    stagger.fail(fmt::format(
        "this is for components that are named after axes, as x and xy are, and not '{}'", label));
  if (dims == 0) stagger.fail("this needs the grid's axes; name them under [grid], if only as x = {}");
  Entry::List axes;
  for (const std::string_view axis : std::span(axis_names).first(dims)) {
    // A tensor's xx lies in the middle of the cell, and its xy on an edge.
    const bool is_own = std::ranges::count(label, axis[0]) % 2 == 1;
    if (is_own == (stagger.string() == "own")) axes.entries.push_back(stagger.holding(std::string(axis)));
  }
  return stagger.holding(std::move(axes));
}

Entry component_of(const Entry& field, const std::string& label, Pick pick, int dims) {
  const Entry own = field[label];
  own.allow_keys(keys_of_a_field());
  Entry::Table table;
  for (const std::string& key : keys_of_a_field()) {
    Entry value = field[key];
    if (own[key]) {
      value = own[key];
    } else if (key == "initial" || key == "previous") {
      if (value.is_table() && pick.count > 1)
        value.fail("a file holds one component; give a list, with one for each");
      value = for_component(value, pick);
    } else if (key == "boundary") {
      value = rules_for(value, pick);
    }
    if (value) table.entries.push_back(key == "stagger" ? stagger_for(value, label, dims) : value);
  }
  return field.holding(std::move(table)).renamed(field.key() + "_" + label);
}

void note_stagger(const Entry& field, Expansion& expansion) {
  const std::set<std::string> words = field["stagger"].words();
  Stagger stagger{};
  for (int axis = 0; axis < max_axes; ++axis) stagger[axis] = words.contains(std::string(axis_names[axis]));
  if (stagger != Stagger{}) expansion.set_stagger(field.key(), stagger);
}

}  // namespace

const Names& keys_of_a_field() {
  static const Names keys{"initial", "previous", "stagger", "boundary", "solver", "region"};
  return keys;
}

Entry for_component(const Entry& value, Pick pick) {
  if (!value.is_list()) return value.picking(pick);
  if (value.list().size() != pick.count) {
    value.fail(fmt::format("this is a list of {}, but the field has {}", value.list().size(),
                           counted(static_cast<Index>(pick.count), "component")));
  }
  return value.list()[pick.item];
}

std::vector<Entry> fields_for(const Entry& field, Expansion& expansion) {
  Names keys = keys_of_a_field();
  keys.emplace_back("components");
  if (!field["components"]) {
    field.allow_keys(keys);
    note_stagger(field, expansion);
    return {field};
  }
  Symbolic array = read_components(field["components"], expansion);
  const std::size_t count = array.items.size();
  // So that a case holds for any number of axes.
  if (field["components"].words().contains("axes"))
    keys.insert(keys.end(), axis_names.begin(), axis_names.end());
  for (std::size_t item = 0; item < count; ++item) keys.push_back(array.name_of(item));
  field.allow_keys(keys);
  std::vector<Entry> all;
  for (std::size_t item = 0; item < count; ++item) {
    const Entry& one =
        all.emplace_back(component_of(field, array.name_of(item), {item, count}, expansion.dims()));
    expansion.claim(one.key(), field);
    note_stagger(one, expansion);
    array.items[item] = Symbolic::of(name_at(one.key(), {}));
  }
  expansion.add_array(field, std::move(array));
  return all;
}

}  // namespace halocline
