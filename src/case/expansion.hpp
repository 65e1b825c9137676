#pragma once

#include "case/entry.hpp"
#include "frontend/expand.hpp"

namespace halocline {

/// Expands the texts of one case, each once. What takes text throws `ExpressionError`.
class Expansion {
 public:
  /// Reads the functions, and notes the names that `root` defines. Arrays are added after that.
  explicit Expansion(const Entry& root);
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;
  ~Expansion() = default;

  /// `entry` is where the case defines it.
  void add_array(const Entry& entry, Symbolic array);
  /// An item's name, such as v_x, which nothing else may have.
  void claim(const std::string& name, const Entry& array);
  /// An item of a constant array that depends on parameters.
  void add_parameter(const Entry& entry) { parameters_[entry.key()] = entry; }
  void set_stagger(const std::string& field, Stagger stagger) { definitions_.staggers[field] = stagger; }

  [[nodiscard]] int dims() const { return definitions_.dims; }
  [[nodiscard]] const Symbolic* array(const std::string& name) const;
  /// Of an entry that is made of numbers and parameters. Throws `InputError`.
  double number(const Entry& entry);

  const Symbolic& value(const Entry& text);
  Expr expression(const Entry& text, const std::vector<Pick>& picks);
  const std::vector<Statement>& statements(const Entry& text);

  /// Adds the words of the functions and arrays among them, and so on.
  void add_words_behind(std::set<std::string>& words) const;

 private:
  void add_function(const Entry& entry, const Entry& root);
  std::optional<double> parameter(const Expr& name);

  Definitions definitions_;
  std::map<std::string, Entry> parameters_;
  std::map<std::string, double> numbers_;
  Names being_evaluated_;
  std::map<std::string, std::set<std::string>> words_behind_;
  std::map<std::string, Symbolic> values_;
  std::map<std::string, std::vector<Statement>> models_;
};

}  // namespace halocline
