#include "case/entry.hpp"

#include <fmt/format.h>

#include "case/excerpt.hpp"
#include "case/expansion.hpp"
#include "core/error.hpp"

namespace halocline {

Entry::Entry(std::string path, std::string key, Origin origin, Value value)
    : path_(std::move(path)),
      key_(std::move(key)),
      origin_(std::move(origin)),
      value_(std::make_shared<Value>(std::move(value))) {}

Entry Entry::operator[](std::string_view key) const {
  const auto found = std::ranges::find(entries(), key, &Entry::key);
  if (found != entries().end()) return *found;
  return {path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key), std::string(key), origin_,
          Absent{}};
}

const std::vector<Entry>& Entry::children() const {
  static const std::vector<Entry> none;
  if (const auto* table = std::get_if<Table>(value_.get())) return table->entries;
  const auto* list = std::get_if<List>(value_.get());
  return list != nullptr ? list->entries : none;
}

const std::vector<Entry>& Entry::entries() const {
  if (*this && !is_table()) expected("a table");
  return children();
}

const std::vector<Entry>& Entry::list() const {
  if (!std::holds_alternative<List>(*value_)) expected("a list");
  return children();
}

const std::string& Entry::string() const {
  if (!is_string()) expected("text in quotes");
  return std::get<std::string>(*value_);
}

Index Entry::integer() const {
  if (!std::holds_alternative<Index>(*value_)) expected("a whole number");
  return std::get<Index>(*value_);
}

bool Entry::boolean() const {
  if (!std::holds_alternative<bool>(*value_)) expected("true or false");
  return std::get<bool>(*value_);
}

std::size_t Entry::choice(const Names& words) const {
  const auto found = std::ranges::find(words, string());
  if (found != words.end()) return found - words.begin();
  fail(fmt::format("expected one of {}, but found '{:.100}'{}", joined(words), string(),
                   near_miss(string(), words)));
}

Expr Entry::expression() const {
  if (const auto* whole = std::get_if<Index>(value_.get())) return {.number = static_cast<double>(*whole)};
  if (const auto* real = std::get_if<double>(value_.get())) return {.number = *real};
  if (!is_string()) expected("a number, or an expression in quotes");
  return locating(
      [&] { return expansion_ ? expansion_->expression(*this, picks_) : parse_expression(string()); });
}

std::vector<Statement> Entry::statements() const {
  return locating([&] { return expansion_->statements(*this); });
}

Entry Entry::renamed(std::string key) const {
  Entry copy = *this;
  copy.path_.replace(path_.size() - key_.size(), key_.size(), key);
  copy.key_ = std::move(key);
  const std::function<Entry(const Entry&, const Entry&)> below = [&](const Entry& parent, Entry inner) {
    inner.path_ = parent.is_table() ? parent.path_ + "." + inner.key_ : parent.path_;
    return inner.with_children(std::bind_front(below, std::cref(inner)));
  };
  return key_ == copy.key_ ? *this : copy.with_children(std::bind_front(below, std::cref(copy)));
}

Entry Entry::holding(Value value) const {
  Entry copy = *this;
  copy.value_ = std::make_shared<Value>(std::move(value));
  return copy;
}

Entry Entry::with_children(const std::function<Entry(const Entry&)>& change) const {
  if (!is_table() && !is_list()) return *this;
  std::vector<Entry> changed;
  std::ranges::transform(children(), std::back_inserter(changed), change);
  return is_table() ? holding(Table{std::move(changed)}) : holding(List{std::move(changed)});
}

Entry Entry::expanded_by(const std::shared_ptr<Expansion>& expansion) const {
  Entry copy = with_children([&](const Entry& child) { return child.expanded_by(expansion); });
  copy.expansion_ = expansion;
  return copy;
}

Entry Entry::picking(Pick pick) const {
  Entry copy = *this;
  copy.picks_.push_back(pick);
  return copy;
}

void Entry::allow_keys(const Names& known) const {
  for (const Entry& entry : entries()) {
    if (contains(known, entry.key())) continue;
    std::string advice = suggestion(entry.key(), known);
    if (!path_.empty() && contains({"precision", "seed", "include"}, entry.key()))
      advice = "; it belongs above the first [section]";
    entry.fail(fmt::format("unknown key '{}'{}", entry.key(), advice));
  }
}

std::set<std::string> Entry::words() const {
  std::set<std::string> found;
  for (const Entry& child : children()) found.merge(child.words());
  if (!is_string()) return found;
  std::string text = string();
  std::ranges::replace_if(text, [](char c) { return !is_identifier(std::string{'_', c}); }, ' ');
  for (const std::string& word : split(text, ' ')) found.insert(word);
  if (expansion_) expansion_->add_words_behind(found);
  return found;
}

void Entry::expected(std::string_view what) const {
  constexpr std::array kinds{"it is missing",       "found a date", "found a boolean", "found a whole number",
                             "found a real number", "found text",   "found a table",   "found a list"};
  fail(fmt::format("expected {}, but {}", what, kinds[value_->index()]));
}

std::string Entry::located_at(std::size_t line, const std::string& message) const {
  std::string place = origin_.source->file;
  if (!origin_.flag.empty()) {
    place += " with " + origin_.flag;
  } else if (line > 0) {
    place += fmt::format(":{}", line);
  }
  return fmt::format("{}: {}{}{}", place, path_, path_.empty() ? "" : ": ", message);
}

std::string Entry::located(const std::string& message) const { return located_at(origin_.key_line, message); }

void Entry::fail(const std::string& message) const { throw InputError(located(message)); }

std::string Entry::shown_at(const Span& span, const std::string& message) const {
  if (const CallSite* site = span.within.get()) {
    return site->in_function({span.begin, span.end}, message) + "\n" +
           shown_at(site->call, fmt::format("'{}' is called here", site->function));
  }
  if (!is_string()) return located(message);
  if (!origin_.flag.empty()) return located(message + excerpt(string(), span));
  const std::string& text = origin_.source->text;
  const std::size_t quote = offset_of(text, origin_.line, origin_.column);
  const Span written{offset_in_string(text, quote, span.begin), offset_in_string(text, quote, span.end)};
  return located_at(line_of(text, written.begin), message + excerpt(text, written));
}

void Entry::fail_at(const Span& span, const std::string& message) const {
  throw InputError(shown_at(span, message));
}

}  // namespace halocline
