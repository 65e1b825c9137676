#include "api/caller_array.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/error.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

/// The address of its lowest byte, and of the one after its highest.
std::pair<Index, Index> extent_of(const CallerArray& array) {
  const auto first = std::bit_cast<Index>(array.cells.first);
  std::pair extent{first, first + array.cell_bytes};
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const Index span = (array.shape[axis] - 1) * array.cells.strides[axis];
    (span < 0 ? extent.first : extent.second) += span;
  }
  return extent;
}

}  // namespace

std::pair<filter::Type, ElementType> filtered_type(const std::string& name) {
  static const Names names{"bool", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw InputError(fmt::format("a filter takes {}, and not '{}'", joined(names), name));
  return {static_cast<filter::Type>(found - names.begin()),
          parse_element_type(name).value_or(ElementType{ElementType::Kind::Unsigned, 1})};
}

CallerArray::CallerArray(const ArrayIn& given) : shape(given.shape.begin(), given.shape.end()) {
  const auto [type, element] = filtered_type(given.type);
  // Only an output is written.
  cells = {static_cast<std::byte*>(const_cast<void*>(given.data)), type,
           Shape(given.strides.begin(), given.strides.end())};
  cell_bytes = element.bytes;
  if (shape.empty()) shape = {1};
  if (cells.strides.empty()) cells.strides = pitches_of(shape, cell_bytes);
  if (cells.strides.size() != shape.size())
    throw InputError("an array needs a stride for each axis, or none");
  bool is_aligned = std::bit_cast<Index>(cells.first) % cell_bytes == 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    is_aligned = is_aligned && (shape[axis] == 1 || cells.strides[axis] % cell_bytes == 0);
  if (!is_aligned && cells_in(shape) > 0) throw InputError("a filter's arrays must be aligned to their type");
}

bool CallerArray::is_packed(Precision precision) const {
  const Shape packed = pitches_of(shape, cell_bytes);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && cells.strides[axis] != packed[axis]) return false;
  }
  return cells.type == (precision == Precision::F32 ? filter::Type::F32 : filter::Type::F64);
}

bool CallerArray::may_overlap(const CallerArray& other) const {
  return extent_of(*this).first < extent_of(other).second && extent_of(other).first < extent_of(*this).second;
}

}  // namespace halocline
