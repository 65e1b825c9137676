#pragma once

#include "core/text.hpp"

namespace halocline {

// The lines and cells of a table, as editors and spreadsheets save it.

struct TextLine {
  std::size_t number = 0;
  std::string text;
};

std::string_view trimmed(std::string_view text, std::string_view padding = " \t");
/// Without a byte-order mark, and with plain line breaks, spaces and minus signs.
std::string plain_text(std::string_view bytes);
/// Without comments and empty rows.
std::vector<TextLine> lines_with_content(const std::string& text);
/// A space stands for any run of blanks. Empty cells at the end are dropped.
Names cells_of(const std::string& line, char separator);
/// With a decimal point or a decimal comma.
std::optional<double> number_in(std::string cell);

}  // namespace halocline
