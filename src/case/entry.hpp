#pragma once

#include <functional>
#include <memory>
#include <set>
#include <variant>

#include "frontend/syntax.hpp"
#include "ir/graph.hpp"
#include "support/text.hpp"

namespace halocline {

/// A case file's text, kept to show mistakes in.
struct CaseText {
  std::string file;
  std::string text;
};

class Expansion;

/// One item of an array that has so many.
struct Pick {
  std::size_t item = 0;
  std::size_t count = 0;
};

/// A value of a case file, or the absence of one. It knows where it came from, and its accessors throw
/// `InputError` with that place.
class Entry {
 public:
  struct Absent {};
  /// A date.
  struct Other {};
  struct Table {
    std::vector<Entry> entries;
  };
  struct List {
    std::vector<Entry> entries;
  };
  using Value = std::variant<Absent, Other, bool, Index, double, std::string, Table, List>;

  struct Origin {
    std::shared_ptr<const CaseText> source;
    /// The `--set` that gave the value, if one did.
    std::string flag;
    std::size_t key_line = 0;
    std::size_t line = 0;
    std::size_t column = 0;
  };

  Entry() = default;
  Entry(std::string path, std::string key, Origin origin, Value value);

  explicit operator bool() const { return !std::holds_alternative<Absent>(*value_); }
  [[nodiscard]] bool is_table() const { return std::holds_alternative<Table>(*value_); }
  [[nodiscard]] bool is_list() const { return std::holds_alternative<List>(*value_); }
  [[nodiscard]] bool is_string() const { return std::holds_alternative<std::string>(*value_); }
  [[nodiscard]] const Value& value() const { return *value_; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  Entry operator[](std::string_view key) const;
  /// A table's entries in the order of the file; none if it is absent.
  [[nodiscard]] const std::vector<Entry>& entries() const;
  [[nodiscard]] const std::vector<Entry>& list() const;
  /// The entries of a table or a list; none of any other value.
  [[nodiscard]] const std::vector<Entry>& children() const;
  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] Index integer() const;
  [[nodiscard]] bool boolean() const;
  /// Which of these words it is.
  std::size_t choice(const Names& words) const;  // NOLINT(modernize-use-nodiscard): it also only checks
  /// From a number or a string, with functions, loops and arrays written out.
  [[nodiscard]] Expr expression() const;
  [[nodiscard]] std::vector<Statement> statements() const;

  /// The same place in the file under another key, or with another value.
  [[nodiscard]] Entry renamed(std::string key) const;
  [[nodiscard]] Entry holding(Value value) const;
  [[nodiscard]] Entry with_children(const std::function<Entry(const Entry&)>& change) const;
  /// All text within it will be expanded.
  [[nodiscard]] Entry expanded_by(const std::shared_ptr<Expansion>& expansion) const;
  /// Its expression stands for one item of the array that the text gives.
  [[nodiscard]] Entry picking(Pick pick) const;

  /// Refuses other keys.
  void allow_keys(const Names& known) const;

  /// The names in its text and that of its children, and in the functions and arrays that those name.
  [[nodiscard]] std::set<std::string> words() const;

  /// "case.toml:12: grid.x: " and the message.
  [[nodiscard]] std::string located(const std::string& message) const;
  [[noreturn]] void fail(const std::string& message) const;
  /// With the line and a caret, and those of each call that the span is within.
  [[nodiscard]] std::string shown_at(const Span& span, const std::string& message) const;
  [[noreturn]] void fail_at(const Span& span, const std::string& message) const;

  /// Runs `action`, and places any mistake that it finds in this entry's text.
  template <class Action>
  decltype(auto) locating(const Action& action) const {  // NOLINT(modernize-use-nodiscard): it may be void
    try {
      return action();
    } catch (const ExpressionError& error) {
      fail_at(error.span(), error.what());
    } catch (const TooLarge& error) {
      fail(error.what());
    }
  }

 private:
  [[noreturn]] void expected(std::string_view what) const;
  [[nodiscard]] std::string located_at(std::size_t line, const std::string& message) const;

  std::string path_;
  std::string key_;
  Origin origin_;
  std::shared_ptr<const Value> value_ = std::make_shared<Value>();
  std::shared_ptr<Expansion> expansion_;
  std::vector<Pick> picks_;
};

}  // namespace halocline
