#pragma once

#include <span>

#include "ir/formula.hpp"

namespace halocline {

/// A function of numbers that is an expression of others, so that no back end knows it.
struct ComposedFunction {
  std::string_view name;
  std::size_t arguments;
  Formula (*build)(Formula a, Formula b);
};

std::span<const ComposedFunction> composed_functions();

}  // namespace halocline
