#include "frontend/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "support/text.hpp"

namespace halocline {
namespace {

using Kind = Token::Kind;

bool is_word(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

Token token_at(Kind kind, std::string_view text, std::size_t begin, std::size_t end) {
  return {.kind = kind, .text = std::string(text.substr(begin, end - begin)), .span = {begin, end}};
}

Token read_number(std::string_view text, std::size_t begin) {
  const auto continues = [&](std::size_t at) {
    const bool exponent_sign =
        (text[at] == '+' || text[at] == '-') && (text[at - 1] == 'e' || text[at - 1] == 'E');
    return is_word(text[at]) || (text[at] == '.' && text.substr(at, 2) != "..") || exponent_sign;
  };
  std::size_t end = begin + 1;
  while (end < text.size() && continues(end)) ++end;
  Token token = token_at(Kind::Number, text, begin, end);
  std::string digits = token.text;
  std::erase(digits, '_');
  const auto [stop, status] = std::from_chars(digits.data(), digits.data() + digits.size(), token.number);
  if (status == std::errc::result_out_of_range) {
    throw ExpressionError(token.span, "this number is out of the range of f64");
  }
  if (stop != digits.data() + digits.size()) {
    throw ExpressionError(token.span, fmt::format("'{}' is not a number{}", token.text,
                                                  *stop == '.' ? "" : "; a product needs a '*', as in 2*x"));
  }
  return token;
}

Token read_word(std::string_view text, std::size_t begin) {
  std::size_t end = begin;
  while (end < text.size() && is_word(text[end])) ++end;
  Token token = token_at(Kind::Name, text, begin, end);
  if (token.text == "and" || token.text == "or" || token.text == "not") token.kind = Kind::Symbol;
  return token;
}

[[noreturn]] void refuse_character(std::string_view text, std::size_t begin) {
  std::size_t end = begin + 1;
  while (end < text.size() && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) ++end;
  const std::string_view character = text.substr(begin, end - begin);
  std::string_view advice;
  if (character == "&" || character == "|" || character == "!") advice = "; write 'and', 'or' and 'not'";
  if (character == ";") advice = "; each statement takes a line of its own";
  if (character == "?") advice = "; write where(condition, a, b)";
  if (character.size() > 1) advice = "; expressions are plain ASCII, so retype it if it was pasted";
  throw ExpressionError({begin, end}, fmt::format("unexpected character '{}'{}", character, advice));
}

Token read_symbol(std::string_view text, std::size_t begin) {
  constexpr std::array<std::string_view, 6> pairs{"..", "**", "<=", ">=", "==", "!="};
  if (std::ranges::find(pairs, text.substr(begin, 2)) != pairs.end()) {
    return token_at(Kind::Symbol, text, begin, begin + 2);
  }
  if (std::string_view("+-*/%^<>=,()[]:").find(text[begin]) == std::string_view::npos)
    refuse_character(text, begin);
  return token_at(Kind::Symbol, text, begin, begin + 1);
}

Token read_token(std::string_view text, std::size_t at) {
  const bool leading_point = text[at] == '.' && at + 1 < text.size() && is_digit(text[at + 1]);
  if (is_digit(text[at]) || leading_point) return read_number(text, at);
  return is_word(text[at]) ? read_word(text, at) : read_symbol(text, at);
}

bool opens(const Token& token) { return token.text == "(" || token.text == "["; }
bool closes(const Token& token) { return token.text == ")" || token.text == "]"; }
bool can_end_line(const Token& token) {
  return token.kind == Kind::Number || token.kind == Kind::Name || closes(token);
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  std::vector<Token> open_brackets;
  std::size_t last = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '#') {
      at = std::min(text.find('\n', at), text.size());
    } else if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
      if (c == '\n' && open_brackets.empty() && !tokens.empty() && can_end_line(tokens.back())) {
        tokens.push_back(token_at(Kind::LineEnd, text, last, last));
      }
      ++at;
    } else {
      tokens.push_back(read_token(text, at));
      at = last = tokens.back().span.end;
      if (opens(tokens.back())) open_brackets.push_back(tokens.back());
      if (closes(tokens.back()) && !open_brackets.empty()) open_brackets.pop_back();
    }
  }
  if (!open_brackets.empty()) {
    throw ExpressionError(open_brackets.back().span,
                          fmt::format("this '{}' is never closed", open_brackets.back().text));
  }
  tokens.push_back(token_at(Kind::End, text, last, last));
  return tokens;
}

}  // namespace halocline
