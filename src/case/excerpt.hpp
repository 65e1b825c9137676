#pragma once

#include <string>
#include <string_view>

#include "frontend/tokens.hpp"

namespace halocline {

// Finding a place in a TOML file's text, to show it in a message.

/// The byte at a line and a column in characters, both from 1.
std::size_t offset_of(std::string_view text, std::size_t line, std::size_t column);

std::size_t line_of(std::string_view text, std::size_t offset);

/// Where byte `offset` of a string's value lies in `text`, given that the string's quotes begin at `quote`.
std::size_t offset_in_string(std::string_view text, std::size_t quote, std::size_t offset);

/// The line that `span` begins on, cut short if it is long, and carets under the span.
std::string excerpt(std::string_view text, const Span& span);

}  // namespace halocline
