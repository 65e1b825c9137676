#pragma once

#include "core/text.hpp"

namespace halocline {

/// A small array of one or two axes, read whole.
struct NumberTable {
  Index rows = 0;
  Index columns = 1;
  /// Row by row.
  std::vector<double> values;
  /// A name for each column, if the file has them.
  Names headers;

  [[nodiscard]] double at(Index row, Index column) const { return values[row * columns + column]; }
};

/// From text as editors and spreadsheets save it: with commas, semicolons, tabs or spaces between the
/// numbers, and decimal commas beside the last three. Throws `InputError`, which names `file` and the line.
NumberTable parse_number_table(std::string_view bytes, const std::string& file);

}  // namespace halocline
