#pragma once

#include "solver/simulation.hpp"

namespace halocline {

/// An array that a caller can name.
struct NamedArray {
  std::string name;
  Stagger stagger{};
  /// A derived value has none, but a place among the program's quantities.
  VersionId version = no_version;
  std::size_t quantity = 0;
  bool is_coefficient = false;
};

/// The fields that are stored, with their `NAME[t-1]`, and the derived values in `output.fields`.
std::vector<NamedArray> named_arrays(const Program& program);

/// The one of this name, or the components of that name. Throws `InputError`.
std::vector<NamedArray> find_arrays(const Case& problem, const std::vector<NamedArray>& arrays,
                                    const std::string& name);

/// Whether `name`, or the field that it is an earlier level of, has components.
bool has_components(const Case& problem, const std::string& name);

}  // namespace halocline
