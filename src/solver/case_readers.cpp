#include "solver/case_readers.hpp"

#include <cmath>

#include "io/formats/fitted_array.hpp"

namespace halocline {
namespace {

AxisSpan span_of(Section scale) {
  constexpr Index most_read = 4096;
  const Index last = scale.box().hi[0] - 1;
  const Index stride = std::max<Index>(1, last / most_read);
  const std::vector<double> values = scale.read_lattice({{}, {last / stride + 1, 1, 1}, {stride, 1, 1}});
  const double end = scale.read_lattice({{last}})[0];
  AxisSpan span{values[0], last > 0 ? (end - values[0]) / static_cast<double>(last) : 1, true,
                scale.array.units()};
  if (last == 0 && scale.crop) {
    // One value has no spacing, but the axis that it was cut from has.
    scale.crop.reset();
    span = span_of(scale);
    span.first = end;
    return span;
  }
  // Coordinates are often rounded, to f32 or to a few digits.
  const double rounding =
      scale.array.precision() == Precision::F32 ? 0x1p-23 * std::max(std::abs(end), std::abs(values[0])) : 0;
  for (Index k = 0; k < std::ssize(values); ++k) {
    const double miss = std::abs(values[k] - span.first - static_cast<double>(k * stride) * span.spacing);
    span.is_even = span.is_even && span.spacing != 0 && miss <= 0.02 * std::abs(span.spacing) + rounding;
  }
  return span;
}

ArrayShape shape_of_input(const ArrayName& name) {
  const auto file = open_array_file(name);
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

std::vector<double> values_of_input(const InputArray& input, const Box& box) {
  const auto file = open_array_file(input.array);
  std::vector<double> values(box.cells());
  read_fitted(find_section(*file, input.array), input.fit, box, Precision::F64,
              reinterpret_cast<std::byte*>(values.data()));
  return values;
}

}  // namespace

FileReaders case_readers() { return {shape_of_input, read_number_table, values_of_input}; }

}  // namespace halocline
