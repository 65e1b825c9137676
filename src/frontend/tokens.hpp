#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace halocline {

struct CallSite;

/// A stretch of an expression's text, in bytes.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
  /// If the text is a function's: the call that it was written out for.
  std::shared_ptr<const CallSite> within;
};

/// Makes a whole message, with the file, the line and a caret, of a mistake in one text.
using Describe = std::function<std::string(const Span&, const std::string& message)>;

struct CallSite {
  std::string function;
  Describe in_function;
  Span call;
};

/// A mistake in an expression. Whoever knows which file the text is from turns it into an `InputError`.
class ExpressionError : public std::runtime_error {
 public:
  ExpressionError(Span span, const std::string& message)
      : std::runtime_error(message), span_(std::move(span)) {}
  [[nodiscard]] const Span& span() const { return span_; }

 private:
  Span span_;
};

struct Token {
  /// `and`, `or` and `not` are symbols.
  enum class Kind : std::uint8_t { Number, Name, Symbol, LineEnd, End };

  Kind kind = Kind::End;
  std::string text;
  Span span;
  double number = 0;
};

/// Drops comments, and the line ends inside brackets or after an operator. The last token is `End`.
std::vector<Token> tokenize(std::string_view text);

}  // namespace halocline
