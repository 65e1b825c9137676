#include "io/formats/hdf5_attributes.hpp"

#include <bit>

namespace halocline::h5 {
namespace {

using Kind = ElementType::Kind;

}  // namespace

std::optional<ElementType> element_of(hid_t type) {
  const auto bytes = static_cast<Index>(std::bit_ceil(std::min<std::size_t>(H5Tget_size(type), 8)));
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_FLOAT) return ElementType{Kind::Float, std::max<Index>(bytes, 4)};
  if (kind != H5T_INTEGER && kind != H5T_ENUM) return std::nullopt;  // h5py's booleans are an enum
  return ElementType{H5Tget_sign(type) == H5T_SGN_NONE ? Kind::Unsigned : Kind::Signed, bytes};
}

NumericAttribute numbers_in(hid_t owner, const char* name) {
  const Handle attribute = open_attribute(owner, name);
  const auto type = attribute < 0 ? std::nullopt : element_of(Handle(H5Aget_type(attribute)));
  if (!type) return {};
  std::vector<double> values(
      std::max<hssize_t>(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))), 0));
  if (!values.empty() && H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) values.clear();
  return {values, *type};
}

}  // namespace halocline::h5
