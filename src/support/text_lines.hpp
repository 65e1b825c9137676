#pragma once

#include <cstdint>

#include "support/text.hpp"

namespace halocline {

// The lines and cells of a table in text.

inline constexpr std::string_view cell_separators = ";\t, ";

std::string_view trimmed(std::string_view text, std::string_view padding = " \t");
/// A space stands for any run of blanks. Empty cells at the end are dropped.
Names cells_of(std::string_view line, char separator);

struct TextLine {
  std::size_t number = 0;
  std::string text;
};

struct SourceLine : TextLine {
  enum class Kind : std::uint8_t { Blank, EmptyCells, Comment, Content };

  Kind kind = Kind::Blank;
  /// The spaces that its text began with.
  std::size_t indent = 0;
};

/// Every line of the text. One with content has lost any comment at its end. Throws `InputError` if the bytes
/// are not text.
std::vector<SourceLine> lines_in(std::string_view bytes, const std::string& file);

}  // namespace halocline
