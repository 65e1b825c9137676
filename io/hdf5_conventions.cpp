#include "io/hdf5_conventions.hpp"

#include <cmath>

namespace halocline::h5 {
namespace {

using Kind = ElementType::Kind;

Handle open_attribute(hid_t owner, const char* name) {
  return Handle(H5Aexists(owner, name) > 0 ? H5Aopen(owner, name, H5P_DEFAULT) : H5I_INVALID_HID);
}

}  // namespace

std::optional<ElementType> element_of(hid_t type) {
  const auto bytes = static_cast<Index>(H5Tget_size(type));
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_FLOAT) return ElementType{Kind::Float, bytes};
  if (kind != H5T_INTEGER && kind != H5T_ENUM) return std::nullopt;  // h5py's booleans are an enum
  return ElementType{H5Tget_sign(type) == H5T_SGN_NONE ? Kind::Unsigned : Kind::Signed, bytes};
}

std::vector<double> numbers_in(hid_t owner, const char* name) {
  const Handle attribute = open_attribute(owner, name);
  if (attribute < 0 || !element_of(Handle(H5Aget_type(attribute)))) return {};
  std::vector<double> values(
      std::max<hssize_t>(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))), 0));
  if (!values.empty() && H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) values.clear();
  return values;
}

std::string text_in(hid_t owner, const char* name) {
  const Handle attribute = open_attribute(owner, name);
  if (attribute < 0) return "";
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1)
    return "";
  if (H5Tis_variable_str(type) <= 0) {
    std::string text(H5Tget_size(type), '\0');
    H5Aread(attribute, type, text.data());
    return text.substr(0, text.find('\0'));
  }
  char* held = nullptr;
  H5Aread(attribute, type, static_cast<void*>(&held));
  std::string text = held != nullptr ? held : "";
  H5free_memory(held);
  return text;
}

Attributes attributes_among(hid_t owner, std::initializer_list<const char*> names) {
  Attributes found;
  for (const char* name : names) {
    if (std::string text = text_in(owner, name); !text.empty()) found.emplace_back(name, std::move(text));
    if (std::vector<double> numbers = numbers_in(owner, name); !numbers.empty())
      found.emplace_back(name, std::move(numbers));
  }
  return found;
}

bool is_marked_unsigned(hid_t dataset) {
  return contains({"true", "True", "TRUE"}, text_in(dataset, "_Unsigned"));
}

Packing::Packing(hid_t dataset) : missing(numbers_in(dataset, "_FillValue")) {
  const ElementType element = element_of(Handle(H5Dget_type(dataset))).value_or(ElementType{});
  // Without the attribute, netCDF still marks what was never written with the type's default.
  const double unwritten = static_cast<float>(9.9692099683868690e36);
  double fill = 0;
  if (element.kind == Kind::Float &&
      H5Pget_fill_value(Handle(H5Dget_create_plist(dataset)), H5T_NATIVE_DOUBLE, &fill) >= 0 &&
      fill == unwritten)
    missing.push_back(fill);
  std::ranges::copy(numbers_in(dataset, "missing_value"), std::back_inserter(missing));
  if (element.kind == Kind::Float && element.bytes == 4) {
    for (double& value : missing) value = static_cast<float>(value);
  }
  if (element.kind == Kind::Signed && is_marked_unsigned(dataset))
    wrap = std::ldexp(1, static_cast<int>(8 * element.bytes));
  for (const double value : numbers_in(dataset, "scale_factor")) scale = value;
  for (const double value : numbers_in(dataset, "add_offset")) offset = value;
}

}  // namespace halocline::h5
