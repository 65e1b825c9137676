#include "case/expansion.hpp"

#include <fmt/format.h>

#include "case/names.hpp"
#include "frontend/lower.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// A call whose arguments are names.
Expr signature_of(const Entry& function) {
  try {
    Expr call = parse_expression(function.key());
    if (call.kind == Expr::Kind::Call &&
        std::ranges::count(call.operands, Expr::Kind::Name, &Expr::kind) == std::ssize(call.operands))
      return call;
  } catch (const ExpressionError&) {  // NOLINT(bugprone-empty-catch): the message below says more
  }
  function.fail("a function's key is its name and its arguments, in quotes, as in \"slope(q, a)\"");
}

}  // namespace

Expansion::Expansion(const Entry& root) {
  for (const char* section : {"parameters", "fields", "derived"}) {
    for (const Entry& entry : root[section].entries()) definitions_.names.insert(entry.key());
  }
  for (const char* section : {"kernels", "diagnostics"}) {
    for (const Entry& entry : root[section].entries()) definitions_.other_names.insert(entry.key());
  }
  for (const Entry& entry : root["tables"].entries()) definitions_.tables.insert(entry.key());
  for (const Entry& entry : root["parameters"].entries()) add_parameter(entry);
  for (const std::string_view axis : axis_names) definitions_.dims += root["grid"][axis] ? 1 : 0;
  definitions_.parameter = std::bind_front(&Expansion::parameter, this);
  if (root["functions"].entries().size() > limits::entries)
    root["functions"].fail(fmt::format("a case may have at most {} of these", limits::entries));
  for (const Entry& entry : root["functions"].entries()) add_function(entry, root);
}

void Expansion::add_function(const Entry& entry, const Entry& root) {
  const Expr signature = signature_of(entry);
  const std::string& name = signature.name;
  if (contains(function_names(), name)) entry.fail("a built-in function has this name; choose another");
  if (root["tables"][name]) entry.fail("a table has this name too");
  if (definitions_.functions.contains(name))
    entry.fail(fmt::format("another function is called '{}' too", name));
  CaseFunction& function = definitions_.functions[name];
  std::set<std::string> words = entry.words();
  for (const Expr& argument : signature.operands) {
    if (contains(function.arguments, argument.name))
      entry.fail(fmt::format("two arguments are called '{}'", argument.name));
    function.arguments.push_back(argument.name);
    words.erase(argument.name);
  }
  function.body = entry.locating([&] { return parse_function_body(entry.string()); });
  function.describe = std::bind_front(&Entry::shown_at, entry);
  words_behind_[name].merge(words);
}

void Expansion::add_array(const Entry& entry, Symbolic array) {
  check_name(entry);
  if (definitions_.arrays.contains(entry.key()) || definitions_.tables.contains(entry.key()))
    entry.fail("the case gives this name to something else too");
  const std::function<void(const Symbolic&)> note = [&](const Symbolic& item) {
    for (const Symbolic& inner : item.items) note(inner);
    if (item.single.kind == Expr::Kind::Name) words_behind_[entry.key()].insert(item.single.name);
  };
  note(array);
  definitions_.names.erase(entry.key());
  definitions_.arrays[entry.key()] = std::move(array);
}

void Expansion::claim(const std::string& name, const Entry& array) {
  if (!definitions_.names.insert(name).second)
    array.fail(fmt::format("an item of this is called '{}', and the case has that name already", name));
}

const Symbolic* Expansion::array(const std::string& name) const {
  const auto found = definitions_.arrays.find(name);
  return found == definitions_.arrays.end() ? nullptr : &found->second;
}

std::optional<double> Expansion::parameter(const Expr& name) {
  // Each link of the chain takes a whole expansion's stack.
  constexpr std::size_t longest_chain = 16;
  if (const auto known = numbers_.find(name.name); known != numbers_.end()) return known->second;
  const auto entry = parameters_.find(name.name);
  if (entry == parameters_.end()) return std::nullopt;
  if (contains(being_evaluated_, name.name))
    throw ExpressionError(name.span, fmt::format("'{}' is defined through itself", name.name));
  if (being_evaluated_.size() == longest_chain) {
    throw ExpressionError(
        name.span,
        fmt::format("an index or a count may come through at most {} parameters in a row", longest_chain));
  }
  being_evaluated_.push_back(name.name);
  const double value = number(entry->second);
  being_evaluated_.pop_back();
  return numbers_[name.name] = value;
}

double Expansion::number(const Entry& entry) {
  return entry.locating([&] {
    return evaluated(entry.is_string() ? expression(entry, {}) : entry.expression(), "an index or a count",
                     definitions_.parameter);
  });
}

const Symbolic& Expansion::value(const Entry& text) {
  if (const auto known = values_.find(text.string()); known != values_.end()) return known->second;
  Symbolic expanded = Expander(definitions_).value(parse_expression(text.string()));
  return values_[text.string()] = std::move(expanded);
}

Expr Expansion::expression(const Entry& text, const std::vector<Pick>& picks) {
  const Span whole{0, text.string().size()};
  const Symbolic* item = &value(text);
  for (const auto [number, count] : picks) {
    if (!item->is_array()) break;
    if (item->items.size() != count) {
      throw ExpressionError(whole,
                            fmt::format("this is an array of {}, but the field has {}", item->items.size(),
                                        counted(static_cast<Index>(count), "component")));
    }
    item = &item->items[number];
  }
  return single_of(*item, whole);
}

const std::vector<Statement>& Expansion::statements(const Entry& text) {
  if (!models_.contains(text.string()))
    models_[text.string()] = Expander(definitions_).model(parse_statements(text.string()));
  return models_.at(text.string());
}

void Expansion::add_words_behind(std::set<std::string>& words) const {
  for (Names waiting(words.begin(), words.end()); !waiting.empty();) {
    const auto behind = words_behind_.find(waiting.back());
    waiting.pop_back();
    if (behind == words_behind_.end()) continue;
    std::ranges::copy_if(behind->second, std::back_inserter(waiting),
                         [&](const std::string& word) { return words.insert(word).second; });
  }
}

}  // namespace halocline
