#include "core/region.hpp"

namespace halocline {
namespace {

constexpr Index cells_in_a_piece = 4;

Layout part_in(const Layout& layout, const Box& box) {
  const Box part = intersection(layout.stored, box);
  return {part.empty() ? Box{} : part, layout.cell_bytes};
}

}  // namespace

std::vector<Box> boxes_of(const Region& region, Offset grid_size) {
  if (!region) return {everywhere};
  std::vector<Box> boxes;
  Box rest = everywhere;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    const Index unit = axis == 0 ? cells_in_a_piece : 1;
    if (region->below[axis] > 0) {
      rest.lo[axis] = round_up(region->below[axis], unit);
      boxes.push_back(with_range(rest, axis, -far_away, rest.lo[axis]));
    }
    if (region->above[axis] > 0) {
      rest.hi[axis] = std::max(rest.lo[axis], round_down(grid_size[axis] - region->above[axis], unit));
      boxes.push_back(with_range(rest, axis, rest.hi[axis], far_away));
    }
  }
  return boxes;
}

Offset stored_layers(const Region& region, Offset grid_size) {
  if (!region) return grid_size;
  Offset layers = region->reach();
  if (region->above[0] > 0)
    layers[0] =
        std::max(layers[0], grid_size[0] - round_down(grid_size[0] - region->above[0], cells_in_a_piece));
  layers[0] = std::max(layers[0], round_up(region->below[0], cells_in_a_piece));
  return layers;
}

double region_share(const Region& region, Offset grid_size) {
  if (!region) return 1;
  return static_cast<double>(bytes_of({{{}, grid_size}, 1}, boxes_of(region, grid_size))) / volume(grid_size);
}

std::vector<ArrayView> parts_of(const ArrayView& array, const std::vector<Box>& boxes) {
  std::vector<ArrayView> parts;
  std::byte* next = array.data;
  for (const Box& box : boxes)
    next += parts.emplace_back(ArrayView{next, part_in(array.layout, box)}).layout.bytes();
  return parts;
}

Index bytes_of(const Layout& layout, const std::vector<Box>& boxes) {
  Index bytes = 0;
  for (const Box& box : boxes) bytes += part_in(layout, box).bytes();
  return bytes;
}

}  // namespace halocline
