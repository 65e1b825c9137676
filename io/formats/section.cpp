#include "io/formats/section.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/error.hpp"

namespace halocline {
namespace {

[[noreturn]] void refuse_section(const Section& section, const std::string& cause) {
  throw InputError(fmt::format("{} in {} has shape {}, {}", section.array.name, section.file->path().string(),
                               section.array.shape_and_axes(), cause));
}

/// Which of the section's x, y and z a word means.
int cropped_axis(const Section& section, const std::string& word) {
  const auto own = std::ranges::find(axis_names, word) - axis_names.begin();
  if (own < section.dims()) return static_cast<int>(own);
  const int place = own < max_axes ? -1 : find_axis(section.array.axes, word).value_or(-1);
  const auto found = std::ranges::find(section.places, place);
  if (found != section.places.end()) return static_cast<int>(found - section.places.begin());
  refuse_section(section,
                 fmt::format("and no axis '{}' to crop{}", word,
                             suggestion(word, {axis_names.begin(), axis_names.begin() + section.dims()})));
}

Box cropped(const Section& section, const std::vector<AxisCrop>& crop) {
  Box box = section.box();
  AxisFlags is_cropped{};
  for (const auto& [word, first, end] : crop) {
    const int axis = cropped_axis(section, word);
    if (std::exchange(is_cropped[axis], true))
      refuse_section(section, fmt::format("and its axis {} is cropped twice", word));
    const Index length = box.hi[axis];
    box = with_range(box, axis, first < 0 ? first + length : first, end < 0 ? end + length : end);
    if (box.lo[axis] < 0 || box.hi[axis] < 0 || box.lo[axis] > length || box.hi[axis] > length) {
      refuse_section(section, fmt::format("but the crop [{}, {}] reaches beyond its {} values along {}",
                                          first, end, length, word));
    }
    if (box.empty()) {
      refuse_section(section,
                     fmt::format("but the crop [{}, {}] leaves nothing along {}; its end is left out", first,
                                 end, word));
    }
  }
  return box;
}

}  // namespace

Offset Section::of_axes(const Shape& values) const {
  Offset chosen{1, 1, 1};
  for (int axis = 0; axis < dims(); ++axis) chosen[axis] = values[places[axis]];
  return chosen;
}

Shape Section::shape() const { return shape_of(box().hi, dims()); }

std::optional<Section> Section::scale(int axis) const {
  auto found = axis < dims() ? file->scale_of(array, places[axis]) : std::nullopt;
  if (!found) return std::nullopt;
  Section line = whole_line(*file, std::move(*found));
  if (crop) line.crop = with_range(line.box(), 0, crop->lo[axis], crop->hi[axis]);
  return line;
}

Slab slab_at(Slab rest, const std::vector<int>& places, const Box& box) {
  for (std::size_t axis = 0; axis < places.size(); ++axis) {
    rest.first[places[axis]] = box.lo[axis];
    rest.count[places[axis]] = box.size()[axis];
  }
  return rest;
}

SlabView view_at(const Slab& slab, const std::vector<int>& places, const Box& box, const ArrayView& cells,
                 Index pitch) {
  Shape others = slab.count;
  for (const int place : places) others[place] = 1;
  const Layout& layout = cells.layout;
  SlabView view{cells.at(box.lo), layout.cell_bytes == 4 ? Precision::F32 : Precision::F64,
                pitches_of(others, pitch)};
  const Offset own{1, layout.row_pitch(), layout.plane_pitch()};
  for (std::size_t axis = 0; axis < places.size(); ++axis)
    view.pitches[places[axis]] = own[axis] * layout.cell_bytes;
  return view;
}

void Section::read(const Box& box, const ArrayView& into) const {
  if (box.empty()) return;
  const Slab slab = slab_at({at, Shape(at.size(), 1)}, places, crop ? shifted(box, crop->lo) : box);
  file->read(array, slab, view_at(slab, places, box, into, 0));
}

std::vector<double> Section::read_all() const {
  std::vector<double> values(box().cells());
  read(box(), {reinterpret_cast<std::byte*>(values.data()), {box()}});
  return values;
}

std::vector<double> Section::read_lattice(const Lattice& lattice) const {
  // Cells come in one read if they are close together in a row or in a narrow column, or are packed together.
  constexpr Index most_cells = Index{1} << 20U;
  const Offset& stride = lattice.stride;
  const Offset packed = of_axes(array.packed);
  Offset together;
  Index room = most_cells;
  for (int axis = 0; axis < max_axes; ++axis) {
    const bool is_close = room == most_cells && stride[axis] <= 1024;
    together[axis] = std::clamp<Index>((is_close ? room : std::min(room * 16, packed[axis])) / stride[axis],
                                       1, lattice.count[axis]);
    room = std::max<Index>(1, room / ((together[axis] - 1) * stride[axis] + 1));
  }
  const Layout result{lattice.numbers()};
  std::vector<double> values(result.stored.cells());
  std::vector<double> cells;
  for (const Box& numbers : tiles(result.stored, together)) {
    const Layout around{lattice.around(numbers)};
    cells.resize(around.stored.cells());
    read(around.stored, {reinterpret_cast<std::byte*>(cells.data()), around});
    for_each_cell(numbers, [&](Offset number) {
      values[result.position(number)] = cells[around.position(lattice.cell(number))];
    });
  }
  return values;
}

Section find_section(const ArrayFile& file, const ArrayName& name) {
  Section section{&file, file.find_filled(name.dataset)};
  const ArrayInfo& array = section.array;
  const auto refuse = [&](const std::string& cause) { refuse_section(section, cause); };
  std::vector<int>& places = section.places;
  for (auto place = static_cast<int>(array.shape.size()); place-- > 0;) places.push_back(place);
  for (const auto& [word, index] : name.selection) {
    const int place = find_axis(array.axes, word).value_or(-1);
    if (place < 0) refuse(fmt::format("and no axis '{}'{}", word, suggestion(word, axis_words(array.axes))));
    const Index length = array.shape[place];
    if (index < -length || index >= length) refuse(fmt::format("and so no index {} along {}", index, word));
    if (std::erase(places, place) == 0) refuse(fmt::format("and its axis {} is selected twice", word));
    section.at[place] = index < 0 ? index + length : index;
  }
  for (std::size_t k = places.size(); k-- > 0 && places.size() > max_axes;) {
    if (array.shape[places[k]] == 1) places.erase(places.begin() + static_cast<Index>(k));
  }
  if (places.empty()) refuse("and 'select' leaves no axis");
  if (places.size() > max_axes) {
    const std::vector<int> main = main_axes(array.axes);
    const auto spare =
        std::ranges::find_if(places, [&](int place) { return std::ranges::count(main, place) == 0; });
    refuse(fmt::format(
        "but a grid has at most 3 axes; in a case, select = {{ {} = 0 }} picks one index of an axis",
        axis_words(array.axes)[*spare]));
  }
  if (name.is_transposed) std::ranges::reverse(places);
  if (!name.crop.empty()) section.crop = cropped(section, name.crop);
  return section;
}

}  // namespace halocline
