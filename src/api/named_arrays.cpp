#include "api/named_arrays.hpp"

#include <fmt/format.h>

namespace halocline {
namespace {

std::string field_in(const std::string& name) { return name.substr(0, name.find('[')); }

NamedArray find_array(const Case& problem, const std::vector<NamedArray>& arrays, const std::string& name) {
  const auto found = std::ranges::find(arrays, name, &NamedArray::name);
  if (found != arrays.end()) return *found;
  if (problem.program.find_field(field_in(name)))
    throw InputError(fmt::format("'{}' is not stored, since the model and the outputs never read it", name));
  if (contains(problem.derived, name))
    throw InputError(fmt::format("the derived value '{}' can be read only if it is in output.fields", name));
  Names names(arrays.size());
  std::ranges::transform(arrays, names.begin(), &NamedArray::name);
  for (const auto& [whole, parts] : problem.components) names.push_back(whole);
  throw InputError(fmt::format("the case has no field '{}'{}", name, suggestion(name, names)));
}

}  // namespace

std::vector<NamedArray> named_arrays(const Program& program) {
  std::vector<NamedArray> arrays;
  for (const Field& field : program.named_fields()) {
    if (program.setup.leaves(field.current))
      arrays.push_back({field.name, field.stagger, field.current, 0, !field.assigned});
    if (program.setup.leaves(field.previous))
      arrays.push_back({field.name + "[t-1]", field.stagger, field.previous});
  }
  for (std::size_t k = 0; k < program.quantities.size(); ++k) {
    const Quantity& quantity = program.quantities[k];
    if (!program.find_field(quantity.name))
      arrays.push_back({quantity.name, quantity.stagger, no_version, k});
  }
  return arrays;
}

bool has_components(const Case& problem, const std::string& name) {
  return problem.components.contains(field_in(name));
}

std::vector<NamedArray> find_arrays(const Case& problem, const std::vector<NamedArray>& arrays,
                                    const std::string& name) {
  if (!has_components(problem, name)) return {find_array(problem, arrays, name)};
  const std::string field = field_in(name);
  std::vector<NamedArray> found;
  for (const std::string& component : problem.components.at(field))
    found.push_back(find_array(problem, arrays, component + name.substr(field.size())));
  return found;
}

}  // namespace halocline
