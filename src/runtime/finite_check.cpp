#include "runtime/finite_check.hpp"

#include <cmath>

namespace halocline {

FieldSizes field_sizes(const Program& program, const std::vector<double>& scalars) {
  FieldSizes sizes;
  for (const Field& field : program.named_fields()) {
    if (field.assigned) sizes[field.name] = scalars[field.size_scalar.number];
  }
  return sizes;
}

Names non_finite_fields(const FieldSizes& sizes) {
  Names names;
  for (const auto& [name, size] : sizes) {
    if (!std::isfinite(size)) names.push_back(name);
  }
  return names;
}

}  // namespace halocline
