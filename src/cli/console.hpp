#pragma once

#include "decomposition/communicator.hpp"

namespace halocline::cli {

/// Prints from the root alone, so that a message appears once however many ranks there are.
struct Console {
  Communicator communicator;

  void print(std::string_view text) const;
  void line(const std::string& text) const { print(text + "\n"); }
  /// "label      text", in two columns.
  void item(std::string_view label, std::string_view text) const;
  void warn(const std::string& message) const;
  void warn_of_each(const Names& messages) const;
};

/// Whether a person is watching standard output, through `mpirun` too.
bool output_is_terminal();

}  // namespace halocline::cli
