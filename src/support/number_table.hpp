#pragma once

#include "support/files.hpp"
#include "support/text.hpp"

namespace halocline {

/// A small array, read whole.
struct NumberTable {
  /// Text has rows and columns.
  std::vector<Index> shape;
  /// In C order.
  std::vector<double> values;
  /// A name for each column, if the file has them.
  Names headers;
  /// Other lines that could be the headers, such as comments.
  std::vector<Names> other_headers;
  Names warnings;
  /// The files that it was read from.
  std::vector<fs::path> sources;

  [[nodiscard]] Index rows() const { return shape[0]; }
  [[nodiscard]] Index columns() const { return std::ssize(values) / rows(); }
  [[nodiscard]] double at(Index row, Index column) const { return values[row * columns() + column]; }
  /// Its size as a kernel, if it has these many axes. For one axis, any row or column will do.
  [[nodiscard]] std::optional<Offset> size_on(int dims) const {
    if (dims == 1 && is_series()) return Offset{std::ssize(values), 1, 1};
    return std::ssize(shape) == dims ? std::optional(size_of(shape)) : std::nullopt;
  }
  /// At most one axis is longer than 1.
  [[nodiscard]] bool is_series() const { return std::ranges::max(shape) == std::ssize(values); }
};

/// From text as editors and spreadsheets save it: with commas, semicolons, tabs or spaces between the
/// numbers, and decimal commas beside the last three. Throws `InputError`, which names `file` and the line.
NumberTable parse_number_table(std::string_view bytes, const std::string& file);

}  // namespace halocline
