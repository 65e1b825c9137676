#include "case/output_arrays.hpp"

#include <fmt/format.h>

#include "case/output_options.hpp"

namespace halocline {
namespace {

Names showable_names(const Entry& root, const Program& program) {
  Names names = program.field_names();
  for (const Entry& entry : root["derived"].entries()) names.push_back(entry.key());
  return names;
}

std::size_t quantity_named(const std::string& name, ProgramBuilder& builder) {
  const std::vector<Quantity>& quantities = builder.so_far().quantities;
  const std::size_t place = std::ranges::find(quantities, name, &Quantity::name) - quantities.begin();
  if (place == quantities.size()) builder.add_quantity(name);
  return place;
}

std::vector<std::size_t> read_quantities(const Entry& root, const Entry& chosen, ProgramBuilder& builder) {
  std::vector<std::size_t> quantities;
  if (!chosen) {
    for (const Field& field : builder.so_far().named_fields()) {
      if (field.assigned) quantities.push_back(quantity_named(field.name, builder));
    }
    return quantities;
  }
  const Names known = showable_names(root, builder.so_far());
  for (const Entry& entry : chosen.list()) {
    const std::string& name = entry.string();
    if (!contains(known, name))
      entry.fail(fmt::format("unknown field '{}'{}", name, suggestion(name, known)));
    const std::size_t quantity = entry.locating([&] { return quantity_named(name, builder); });
    if (std::ranges::count(quantities, quantity) == 0) quantities.push_back(quantity);
  }
  return quantities;
}

ElementType read_stored_type(const Entry& entry) {
  const auto type = parse_element_type(entry.string());
  if (!type || type->big_endian || (type->kind == ElementType::Kind::Float && type->bytes < 4)) {
    entry.fail(fmt::format("expected u8, i8, u16, i16, u32, i32, u64, i64, f32 or f64, but found '{:.100}'",
                           entry.string()));
  }
  return *type;
}

void check_types(const Entry& types, const Names& held) {
  if (types && !types.is_table()) read_stored_type(types);
  for (const Entry& entry : types.children()) {
    if (!contains(held, entry.key())) {
      entry.fail(fmt::format("'{}' is not among the fields that are written{}", entry.key(),
                             suggestion(entry.key(), held)));
    }
    read_stored_type(entry);
  }
}

}  // namespace

std::vector<OutputArray> read_output_arrays(const Entry& root, const Entry& owner, bool averages,
                                            ProgramBuilder& builder) {
  const Entry output = root["output"];
  const ElementType real{.bytes = bytes_of(read_precision(output["precision"], builder.so_far().precision))};
  std::vector<OutputArray> arrays;
  Names held;
  for (const std::size_t quantity : read_quantities(root, owner["fields"], builder)) {
    const std::string& name = held.emplace_back(builder.so_far().quantities[quantity].name);
    const auto type_in = [&](const Entry& types) { return types.is_table() ? types[name] : types; };
    const Entry own = type_in(owner["dtype"]);
    const Entry given = own ? own : type_in(output["dtype"]);
    const ElementType type = given ? read_stored_type(given) : real;
    const bool is_unfit = averages && type.kind != ElementType::Kind::Float;
    if (is_unfit && own) own.fail("an average is not a whole number; store it as f32 or f64");
    arrays.push_back({quantity, is_unfit ? real : type});
  }
  if (owner.path() != output.path()) check_types(owner["dtype"], held);
  return arrays;
}

void check_output_arrays(const Entry& root, const Program& program) {
  Names held;
  for (const Quantity& quantity : program.quantities) held.push_back(quantity.name);
  check_types(root["output"]["dtype"], held);
  const Names known = showable_names(root, program);
  for (int axis = 0; axis < max_axes; ++axis) {
    const std::string scale = fmt::format("{}_staggered", axis_names[axis]);
    if (program.grid.axes[axis].has_stagger && contains(known, scale)) {
      root[root["fields"][scale] ? "fields" : "derived"][scale].fail(
          "snapshots keep the staggered coordinates under this name; choose another");
    }
  }
}

}  // namespace halocline
