#include "case/initial.hpp"

#include <fmt/core.h>

#include "case/constants.hpp"
#include "core/error.hpp"

namespace halocline {

InitialValues::InitialValues(const Entry& fields, const fs::path& directory, const ShapeLookup& lookup)
    : fields_(fields) {
  for (const Entry& field : fields.entries()) {
    for (const Entry& value : {field["initial"], field["previous"]}) {
      if (!value.is_table()) continue;
      value.allow_keys({"file", "dataset"}, {"pad", "resample"});
      const fs::path file = directory / value["file"].string();
      const std::string dataset = value["dataset"] ? value["dataset"].string() : "";
      try {
        arrays_.push_back({value.path(), file, lookup(file, dataset)});
      } catch (const InputError& error) {
        value.fail(error.what());
      }
      const auto& [name, shape] = arrays_.back().found;
      if (shape.empty() || shape.size() > max_axes || std::ranges::min(shape) < 1) {
        value.fail(fmt::format("{} in {} has shape {}, but a grid has 1 to 3 axes, none empty", name,
                               file.string(), format_shape(shape)));
      }
    }
  }
}

std::vector<Index> InitialValues::first_shape() const {
  return arrays_.empty() ? std::vector<Index>{} : arrays_[0].found.shape;
}

void InitialValues::start(ProgramBuilder& builder, int field, Level level, const Entry& value,
                          std::vector<InputArray>& inputs) const {
  if (!value.is_table()) {
    value.locating([&] { builder.start(field, level, value ? value.expression() : Expr{}); });
    return;
  }
  const Array& array = *std::ranges::find(arrays_, value.path(), &Array::key);
  const Grid& grid = builder.so_far().grid;
  if (array.found.shape != grid.shape()) {
    const Names order(axis_names.rend() - grid.dims, axis_names.rend());
    value.fail(fmt::format("{} in {} has shape {}, but the grid needs {}, in the order ({})",
                           array.found.dataset, array.file.string(), format_shape(array.found.shape),
                           format_shape(grid.shape()), joined(order)));
  }
  inputs.push_back({builder.start_from_array(field, level), array.file, array.found.dataset});
}

std::vector<InputArray> InitialValues::apply(ProgramBuilder& builder) const {
  const std::vector<Entry>& fields = fields_.entries();
  std::vector<InputArray> inputs;
  std::vector<bool> started(fields.size());
  DefinitionChain chain;
  const std::function<void(int)> start_in_order = [&](int field) {
    if (started[field]) return;
    const Entry value = fields[field]["initial"];
    for (const Token& name : value.is_string() ? names_in(value.expression()) : std::vector<Token>{}) {
      if (const auto other = builder.so_far().find_field(name.text)) {
        chain.follow(value, name, [&] { start_in_order(*other); });
      }
    }
    start(builder, field, Level::Current, value, inputs);
    started[field] = true;
  };
  for (int field = 0; field < std::ssize(fields); ++field) {
    chain.begin(fields[field].key());
    start_in_order(field);
  }
  for (int field = 0; field < std::ssize(fields); ++field) {
    const Entry previous = fields[field]["previous"];
    if (!previous) continue;
    if (!builder.so_far().fields[field].assigned) {
      previous.fail("the model never assigns this field, so it has no earlier values");
    }
    start(builder, field, Level::Previous, previous, inputs);
  }
  return inputs;
}

}  // namespace halocline
