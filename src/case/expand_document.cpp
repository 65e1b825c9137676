#include "case/expand_document.hpp"

#include <fmt/format.h>

#include <utility>

#include "case/components.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// The names of the single values in an array, or else its own.
Names item_names(const Symbolic* array, const std::string& own) {
  if (array == nullptr) return {own};
  if (!array->is_array()) return {array->single.name};
  Names all;
  for (const Symbolic& item : array->items) append(all, item_names(&item, own));
  return all;
}

class DocumentExpander {
 public:
  explicit DocumentExpander(const Entry& root) : expansion_(std::make_shared<Expansion>(root)), root_(root) {}

  Entry expanded() {
    check_array_names();
    change("parameters", &DocumentExpander::parameters_for);
    change("fields", &DocumentExpander::components_for);
    order_derived();
    change("derived", &DocumentExpander::derived_for);
    change("diagnostics", &DocumentExpander::diagnostics_for);
    change("probes", &DocumentExpander::probes_for);
    if (root_["sources"].is_list()) change("sources", &DocumentExpander::sources_for);
    return root_
        .with_children([&](const Entry& section) {
          return section.key() == "output" ? with_components(section) : section;
        })
        .expanded_by(expansion_);
  }

  [[nodiscard]] const Symbolic* array(const std::string& name) const { return expansion_->array(name); }

 private:
  using Entries = std::vector<Entry>;

  void change(std::string_view key, Entries (DocumentExpander::*replacements)(const Entry&)) {
    root_ = root_.with_children([&](const Entry& section) {
      if (section.key() != key) return section;
      Entries all;
      for (const Entry& entry : section.children()) {
        std::ranges::move((this->*replacements)(entry), std::back_inserter(all));
        if (key != "parameters" && all.size() > std::max(limits::entries, section.children().size()))
          section.fail(fmt::format("with their components, these pass the limit of {}", limits::entries));
      }
      return section.is_list() ? section.holding(Entry::List{all}) : section.holding(Entry::Table{all});
    });
  }

  /// Once they are taken apart, nothing else would see that an array has another's name.
  void check_array_names() const {
    for (const Entry& field : root_["fields"].entries()) {
      if (root_["parameters"][field.key()] &&
          (field["components"] || root_["parameters"][field.key()].is_list()))
        field.fail("a parameter has this name too");
    }
  }

  /// An item that depends on parameters becomes one, and the others are just numbers.
  Symbolic constant_array(const Entry& entry, const std::string& name, int depth, Entries& parameters) {
    if (!entry.is_list()) {
      const Expr expr = entry.expression();
      if (std::ranges::all_of(names_in(expr), [](const Token& used) { return used.text == "pi"; }))
        return Symbolic::of(known_number(expansion_->number(entry), {}));
      expansion_->claim(name, entry);
      expansion_->add_parameter(parameters.emplace_back(entry.renamed(name)));
      return Symbolic::of(name_at(name, {}));
    }
    if (depth == limits::nested_arrays) entry.fail(fmt::format("arrays are nested more than {} deep", depth));
    Symbolic array{.kind = Symbolic::Kind::Array};
    for (const Entry& item : entry.list())
      array.items.push_back(
          constant_array(item, fmt::format("{}_{}", name, array.items.size()), depth + 1, parameters));
    return array;
  }

  Entries parameters_for(const Entry& entry) {
    if (!entry.is_list()) return {entry};
    Entries parameters;
    expansion_->add_array(entry, constant_array(entry, entry.key(), 0, parameters));
    return parameters;
  }

  Entries components_for(const Entry& field) { return fields_for(field, *expansion_); }

  /// `made` gets an entry for each single value in `shape`. Returns their names, in that shape.
  static Symbolic taken_apart(const Entry& text, const std::string& name, const Symbolic& shape,
                              std::vector<std::pair<std::string, Entry>>& made) {
    if (!shape.is_array()) {
      made.emplace_back(name, text);
      return Symbolic::of(name_at(name, {}));
    }
    Symbolic names = Symbolic::of({}, shape.labels);
    for (std::size_t item = 0; item < shape.items.size(); ++item) {
      names.items.push_back(taken_apart(text.picking({item, shape.items.size()}),
                                        name + "_" + shape.name_of(item), shape.items[item], made));
    }
    return names;
  }

  std::pair<Symbolic, std::vector<std::pair<std::string, Entry>>> items_of(const Entry& text,
                                                                           const std::string& name) {
    static const Symbolic single;
    std::vector<std::pair<std::string, Entry>> made;
    const Symbolic& shape = text.is_string()
                                ? text.locating([&]() -> const Symbolic& { return expansion_->value(text); })
                                : single;
    Symbolic names = taken_apart(text, name, shape, made);
    return {std::move(names), std::move(made)};
  }

  /// Whether a derived value is an array shows only when those that it uses are known. A circle is refused
  /// later.
  void order_derived() {
    const Entry derived = root_["derived"];
    if (derived.entries().size() > limits::entries) return;
    std::map<std::string, Entry> waiting;
    for (const Entry& entry : derived.entries()) waiting[entry.key()] = entry;
    const std::function<void(const std::string&)> visit = [&](const std::string& name) {
      const auto found = waiting.extract(name);
      if (!found) return;
      const Entry& entry = found.mapped();
      std::set<std::string> words = entry.words();
      expansion_->add_words_behind(words);
      for (const std::string& word : words) visit(word);
      auto [names, made] = items_of(entry, name);
      if (!names.is_array()) return;
      if (root_["fields"][name] || root_["parameters"][name])
        entry.fail("the case gives this name to something else too");
      for (const auto& [item, text] : made) {
        expansion_->claim(item, entry);
        derived_[name].push_back(text.renamed(item));
      }
      expansion_->add_array(entry, std::move(names));
    };
    for (const Entry& entry : derived.entries()) visit(entry.key());
  }

  Entries derived_for(const Entry& entry) {
    const auto items = derived_.find(entry.key());
    if (items != derived_.end()) return items->second;
    if (expansion_->array(entry.key()) != nullptr)
      entry.fail("the case gives this name to something else too");
    return {entry};
  }

  static void check_new(const Entry& section, const Entry& entry, const std::string& name) {
    if (name != entry.key() && section[name])
      entry.fail(fmt::format("an item of this is called '{}', and the case has that name already", name));
  }

  Entries diagnostics_for(const Entry& entry) {
    Entries all;
    for (const auto& [name, text] : items_of(entry, entry.key()).second) {
      check_new(root_["diagnostics"], entry, name);
      all.push_back(text.renamed(name));
    }
    return all;
  }

  static Entry with_entry(const Entry& table, const Entry& entry) {
    return table.with_children([&](const Entry& old) { return old.key() == entry.key() ? entry : old; });
  }

  Entries probes_for(const Entry& probe) {
    Entries all;
    for (const auto& [name, text] : items_of(probe["value"], probe.key()).second) {
      check_new(root_["probes"], probe, name);
      all.push_back(with_entry(probe, text).renamed(name));
    }
    return all;
  }

  Entries sources_for(const Entry& source) {
    const Entry field = source["field"];
    const Symbolic* array = field.is_string() ? expansion_->array(field.string()) : nullptr;
    if (array == nullptr) return {source};
    Entries all;
    for (const std::string& name : item_names(array, "")) {
      const Entry value = for_component(source["value"], {all.size(), array->items.size()});
      all.push_back(with_entry(with_entry(source, field.holding(name)), value));
    }
    return all;
  }

  /// In each list of `fields` within it, an array stands for its items.
  [[nodiscard]] Entry with_components(const Entry& entry) const {
    if (entry.key() != "fields" || !entry.is_list())
      return entry.with_children([&](const Entry& inner) { return with_components(inner); });
    Entry::List all;
    for (const Entry& item : entry.list()) {
      for (const std::string& name : item_names(expansion_->array(item.string()), item.string()))
        all.entries.push_back(item.holding(name));
    }
    return entry.holding(std::move(all));
  }

  std::shared_ptr<Expansion> expansion_;
  Entry root_;
  std::map<std::string, Entries> derived_;
};

}  // namespace

Document expand_document(Document document) {
  DocumentExpander expander(document.root);
  const Entry written = std::exchange(document.root, expander.expanded());
  for (const Entry& entry : written["parameters"].entries()) {
    if (!entry.is_list()) document.plain_parameters.push_back(entry.key());
  }
  for (const char* section : {"fields", "derived"}) {
    for (const Entry& entry : written[section].entries()) {
      if (const Symbolic* array = expander.array(entry.key()))
        document.components[entry.key()] = item_names(array, "");
    }
  }
  return document;
}

}  // namespace halocline
