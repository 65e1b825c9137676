#include "frontend/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <set>

#include "ir/limits.hpp"

namespace halocline {
namespace {

using Symbols = std::initializer_list<std::string_view>;

/// Recursive descent, with Python's precedence.
class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  Expr whole_expression() {
    Expr expr = expression();
    if (next().kind != Token::Kind::End) fail("an operator");
    return expr;
  }

  std::vector<Statement> whole_model() {
    std::vector<Statement> all = statements();
    if (next().kind != Token::Kind::End)
      throw ExpressionError(next().span, "this 'end' has no 'repeat' or 'for'");
    return all;
  }

  std::vector<Statement> whole_function() {
    is_function_ = true;
    const bool has_statements = std::ranges::any_of(
        tokens_, [](const Token& token) { return token.text == "=" || token.text == "return"; });
    std::vector<Statement> all = has_statements ? statements() : std::vector<Statement>{};
    if (has_statements && !at_word("return")) fail("a last line such as 'return s'");
    if (has_statements) take();
    all.push_back({.kind = Statement::Kind::Return, .values = expressions()});
    end_line();
    if (next().kind != Token::Kind::End) fail("nothing after a function's results");
    return all;
  }

 private:
  [[nodiscard]] const Token& next() const { return tokens_[position_]; }
  const Token& take() { return tokens_[position_++]; }
  [[nodiscard]] Span since(std::size_t begin) const { return {begin, tokens_[position_ - 1].span.end}; }

  [[nodiscard]] bool at(Symbols symbols) const {
    return next().kind == Token::Kind::Symbol && std::ranges::find(symbols, next().text) != symbols.end();
  }

  bool accept(std::string_view symbol) {
    const bool found = at({symbol});
    if (found) take();
    return found;
  }

  [[noreturn]] void fail(std::string_view expected, std::string_view advice = "") const {
    const std::string found =
        next().text.empty() ? "the line ends here" : fmt::format("found '{}'", next().text);
    if (advice.empty() && at({"="})) advice = "; a comparison is '=='";
    throw ExpressionError(next().span, fmt::format("expected {}, but {}{}", expected, found, advice));
  }

  void descend() {
    if (++nesting_ > limits::nesting) {
      throw ExpressionError(next().span,
                            fmt::format("the expression is nested more than {} deep", limits::nesting));
    }
  }

  Expr nested(Expr (Parser::*rule)()) {
    descend();
    Expr expr = (this->*rule)();
    --nesting_;
    return expr;
  }

  /// Takes `d/dt` or `d2/dt2`, if the line starts so.
  int time_derivative() {
    if (next().kind != Token::Kind::Name || next().text[0] != 'd') return 0;
    const std::string& second = tokens_[position_ + 1].text;
    if ((second != "/" && second != "^") || tokens_[position_ + 2].text == "=") return 0;
    const Token& above = take();
    const int degree = above.text == "d" ? 1 : 2;
    if ((degree == 2 && above.text != "d2") || !accept("/") || next().text != (degree == 1 ? "dt" : "dt2")) {
      throw ExpressionError({above.span.begin, next().span.end},
                            "a rate of change is written 'd/dt u = ...' or 'd2/dt2 u = ...'");
    }
    take();
    return degree;
  }

  // `solve`, `repeat`, `until`, `for`, `in` and `end` are words of the language only where a name could not
  // stand.
  [[nodiscard]] bool at_word(std::string_view word) const {
    return next().kind == Token::Kind::Name && next().text == word;
  }
  [[nodiscard]] const Token& after_next() const { return tokens_[position_ + 1]; }
  [[nodiscard]] bool at_end_of_loop() const { return at_word("end") && after_next().text.empty(); }

  void end_line() {
    if (next().kind == Token::Kind::End) return;
    if (next().kind != Token::Kind::LineEnd) fail("an operator or the end of the line");
    take();
  }

  std::vector<Statement> statements() {
    std::vector<Statement> all;
    while (next().kind != Token::Kind::End && !at_end_of_loop() && !(is_function_ && at_word("return"))) {
      if (statements_++ == limits::statements) {
        throw ExpressionError(next().span,
                              fmt::format("a model may have at most {} statements", limits::statements));
      }
      all.push_back(statement());
      end_line();
    }
    return all;
  }

  Statement statement() {
    if (at_word("for") && after_next().kind == Token::Kind::Name) return for_block();
    if (at_word("solve") && after_next().kind == Token::Kind::Name) return solve();
    if (at_word("repeat") && after_next().text != "=" && after_next().text != ",") return repeat();
    return assignment();
  }

  Statement solve() {
    take();
    Statement result{.kind = Statement::Kind::Solve, .targets = {take()}};
    result.indices.push_back(indices());
    if (!accept(":"))
      fail("':'", at({","}) ? "; a solve is for one field" : "; write 'solve p: laplace(p) = f'");
    result.values.push_back(expression());
    if (!accept("=")) fail("'='", "; write the whole equation, as in 'solve p: laplace(p) = 0'");
    result.values.push_back(expression());
    return result;
  }

  Statement repeat() {
    const Token& word = take();
    const bool lacks_count = at_word("until") && after_next().kind != Token::Kind::Symbol &&
                             after_next().text != "until" && !after_next().text.empty();
    if (lacks_count || next().text.empty())
      fail("the most rounds", "; write 'repeat 100' or 'repeat 100 until ...'");
    Statement result{.kind = Statement::Kind::Repeat};
    result.values.push_back(expression());
    if (at_word("until")) {
      take();
      result.values.push_back(expression());
    }
    result.body = block(word);
    return result;
  }

  Statement for_block() {
    const Token& word = next();
    Statement result{.kind = Statement::Kind::For, .loops = loops()};
    result.body = block(word);
    return result;
  }

  std::vector<Statement> block(const Token& word) {
    if (!accept(":")) end_line();
    descend();
    std::vector<Statement> body = statements();
    --nesting_;
    if (!at_end_of_loop()) throw ExpressionError(word.span, fmt::format("this '{}' has no 'end'", word.text));
    if (body.empty()) throw ExpressionError(word.span, fmt::format("this '{}' has no statement", word.text));
    take();
    return body;
  }

  std::vector<Expr> loops() {
    std::vector<Expr> all;
    const int outer = nesting_;
    while (at_word("for")) {
      descend();
      take();
      if (next().kind != Token::Kind::Name) fail("a name for the loop's index");
      const Token& index = take();
      if (!at_word("in")) fail("'in'", "; write 'for q in 0..8' or 'for a in axes'");
      take();
      Expr& loop = all.emplace_back(Expr{.kind = Expr::Kind::Loop, .span = index.span, .name = index.text});
      loop.operands.push_back(expression());
      if (accept("..")) loop.operands.push_back(expression());
    }
    nesting_ = outer;
    return all;
  }

  std::vector<Expr> indices() {
    Expr all;
    while (accept("[")) list(all, "]");
    return std::move(all.operands);
  }

  std::vector<Expr> expressions() {
    std::vector<Expr> all;
    do {
      all.push_back(expression());
    } while (accept(","));
    return all;
  }

  Statement assignment() {
    Statement result{.derivative = time_derivative()};
    do {
      if (at({"+", "-", "*", "/"}))
        fail("a name to assign", "; to continue a line, end the one above with the operator");
      if (next().kind != Token::Kind::Name) fail("a name to assign");
      result.targets.push_back(take());
      result.indices.push_back(indices());
    } while (accept(","));
    if (at({"+", "-", "*", "/"}) && tokens_[position_ + 1].text == "=") {
      fail("'='", fmt::format("; write '{0} = {0} {1} ...'", result.targets.back().text, next().text));
    }
    if (!accept("=")) fail("'='");
    result.values = expressions();
    result.loops = loops();
    return result;
  }

  Expr chain(Symbols symbols, Expr (Parser::*operand)()) {
    const std::size_t begin = next().span.begin;
    Expr first = (this->*operand)();
    if (!at(symbols)) return first;
    Expr result{.kind = Expr::Kind::Chain};
    result.operands.push_back(std::move(first));
    while (at(symbols)) {
      result.operators.push_back(take().text);
      result.operands.push_back((this->*operand)());
    }
    result.span = since(begin);
    return result;
  }

  Expr unary(Expr (Parser::*operand)()) {
    const Token& symbol = take();
    Expr result{.kind = Expr::Kind::Unary, .name = symbol.text};
    result.operands.push_back(nested(operand));
    result.span = since(symbol.span.begin);
    return result;
  }

  Expr expression() { return chain({"or"}, &Parser::conjunction); }
  Expr conjunction() { return chain({"and"}, &Parser::negation); }
  Expr negation() { return at({"not"}) ? unary(&Parser::negation) : comparison(); }
  Expr comparison() { return chain({"<", "<=", ">", ">=", "==", "!="}, &Parser::sum); }
  Expr sum() { return chain({"+", "-"}, &Parser::product); }
  Expr product() { return chain({"*", "/", "%"}, &Parser::signed_power); }
  Expr signed_power() { return at({"+", "-"}) ? unary(&Parser::signed_power) : power(); }

  Expr power() {
    const std::size_t begin = next().span.begin;
    Expr base = subscripted();
    if (!accept("^") && !accept("**")) return base;
    Expr result{.kind = Expr::Kind::Chain, .operators = {"^"}};
    result.operands.push_back(std::move(base));
    result.operands.push_back(nested(&Parser::signed_power));
    result.span = since(begin);
    return result;
  }

  Expr subscripted() {
    const std::size_t begin = next().span.begin;
    Expr result = atom();
    const int outer = nesting_;
    while (accept("[")) {
      descend();
      Expr subscript{.kind = Expr::Kind::Subscript};
      subscript.operands.push_back(std::move(result));
      list(subscript, "]");
      subscript.span = since(begin);
      result = std::move(subscript);
    }
    nesting_ = outer;
    return result;
  }

  Expr item() {
    const std::size_t begin = next().span.begin;
    Expr first = expression();
    if (!at_word("for")) return first;
    Expr result{.kind = Expr::Kind::Generator, .operands = loops()};
    result.operands.insert(result.operands.begin(), std::move(first));
    result.span = since(begin);
    return result;
  }

  Expr array() {
    const std::size_t begin = take().span.begin;
    Expr result{.kind = Expr::Kind::List};
    list(result, "]");
    if (result.operands.size() == 1 && result.operands[0].kind == Expr::Kind::Generator)
      result = {.kind = Expr::Kind::Comprehension, .operands = std::move(result.operands[0].operands)};
    result.span = since(begin);
    return result;
  }

  void list(Expr& parent, std::string_view closer) {
    do {
      parent.operands.push_back(nested(&Parser::item));
    } while (accept(","));
    if (!accept(closer)) fail(fmt::format("an operator, ',' or '{}'", closer));
  }

  Expr atom() {
    if (at({"["})) return array();
    if (accept("(")) {
      Expr inner = nested(&Parser::expression);
      if (!accept(")")) fail("an operator or ')'");
      return inner;
    }
    if (next().kind != Token::Kind::Number && next().kind != Token::Kind::Name) fail("a value");
    const Token& token = take();
    if (token.kind == Token::Kind::Number) return {.span = token.span, .number = token.number};
    Expr result{.kind = Expr::Kind::Name, .span = token.span, .name = token.text};
    if (!accept("(")) return result;
    result.kind = Expr::Kind::Call;
    if (!accept(")")) list(result, ")");
    result.span = since(token.span.begin);
    return result;
  }

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  int nesting_ = 0;
  std::size_t statements_ = 0;
  bool is_function_ = false;
};

void collect_names(const Expr& expr, std::vector<Token>& names, std::set<const Expr*>& seen) {
  if (expr.shared && seen.insert(expr.shared.get()).second) collect_names(*expr.shared, names, seen);
  if (expr.kind == Expr::Kind::Name) {
    names.push_back({.kind = Token::Kind::Name, .text = expr.name, .span = expr.span});
  }
  for (const Expr& operand : expr.operands) collect_names(operand, names, seen);
}

}  // namespace

Expr parse_expression(std::string_view text) {
  std::vector<Token> tokens = tokenize(text);
  std::erase_if(tokens, [](const Token& token) { return token.kind == Token::Kind::LineEnd; });
  return Parser(std::move(tokens)).whole_expression();
}

std::vector<Statement> parse_statements(std::string_view text) {
  return Parser(tokenize(text)).whole_model();
}

std::vector<Statement> parse_function_body(std::string_view text) {
  return Parser(tokenize(text)).whole_function();
}

std::vector<Token> targets_in(const std::vector<Statement>& statements, std::optional<Statement::Kind> only) {
  std::vector<Token> names;
  for (const Statement& statement : statements) {
    if (only.value_or(statement.kind) == statement.kind)
      std::ranges::copy(statement.targets, std::back_inserter(names));
    std::ranges::move(targets_in(statement.body, only), std::back_inserter(names));
  }
  return names;
}

std::vector<Token> names_in(const Expr& expr) {
  std::vector<Token> names;
  std::set<const Expr*> seen;
  collect_names(expr, names, seen);
  return names;
}

}  // namespace halocline
