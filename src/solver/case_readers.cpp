#include "solver/case_readers.hpp"

#include "io/formats/cell_size.hpp"
#include "io/formats/fitted_array.hpp"
#include "solver/given_arrays.hpp"

namespace halocline {
namespace {

AxisSpan span_of(const Section& scale) {
  const auto [ramp, is_even] = fitted_ramp(scale);
  return {ramp.first, ramp.spacing, is_even, ramp.units};
}

ArrayShape shape_of_input(const GivenArrays& given, const ArrayName& name) {
  const auto file = open_input(given, name);
  const Section section = find_section(*file, name);
  ArrayShape found{
      .dataset = section.array.name, .shape = section.shape(), .sources = file->sources(section.array)};
  for (int axis = 0; axis < section.dims(); ++axis) {
    found.axes[axis].axis = section.array.axes[section.places[axis]];
    if (const auto scale = section.scale(axis)) found.axes[axis].span = span_of(*scale);
  }
  found.holds_bytes = section.array.type == "u8" && section.array.packing.is_plain();
  found.words = axis_words(section.array.axes);
  return found;
}

std::vector<double> values_of_input(const GivenArrays& given, const InputArray& input, const Box& box) {
  const auto file = open_input(given, input.array);
  std::vector<double> values(box.cells());
  read_fitted(find_section(*file, input.array), input.fit, box, Precision::F64,
              reinterpret_cast<std::byte*>(values.data()));
  return values;
}

NumberTable table_of_input(const GivenArrays& given, const ArrayName& name, Index most) {
  return given.contains(name.file.string()) ? table_in(*open_input(given, name), name, most)
                                            : read_number_table(name, most);
}

}  // namespace

FileReaders case_readers(const GivenArrays& given) {
  return {std::bind_front(shape_of_input, given), std::bind_front(table_of_input, given),
          std::bind_front(values_of_input, given)};
}

}  // namespace halocline
