#include "kernels/cpu/tile_values.hpp"

#include <cstdlib>
#include <cstring>

namespace halocline {

Sweep sweep_over(const Box& box, const HostLaunch& launch, double time) {
  const auto corner = [&](int axis) { return static_cast<double>(box.lo[axis]); };
  return {
      .corner = {corner(0), corner(1), corner(2), static_cast<double>(launch.step) + time, launch.scalars},
      .width = static_cast<int>(box.hi[0] - box.lo[0]),
      .height = static_cast<int>(box.hi[1] - box.lo[1])};
}

TileValues::TileValues(const CpuPass& pass, const HostLaunch& launch, const Box& tile, std::byte* scratch)
    : dims_(pass.program.grid.dims),
      pass_(pass.plan.pass),
      sweeps_(pass.sweeps),
      plan_(pass.plan),
      launch_(launch),
      tile_(tile),
      scratch_(scratch) {
  for (const ValueId index : pass_.values.ids()) areas_.add(area_of(index, pass.program.grid.domain.size));
}

TileValues::Area TileValues::area_of(ValueId index, Offset grid_size) const {
  const Value& value = pass_.values[index];
  const CpuTilePlan::Ring& ring = plan_.rings[index];
  const Extent halo = upright(value.halo, dims_);
  Area area{.real = grown(plan_.domain.with_halo(tile_, halo), upright(value.around, dims_))};
  area.with_ghosts = value.is_local()
                         ? area.real
                         : intersection(grown(tile_, halo), grown(area.real, upright(value.read, dims_)));
  const Index first = area.real.lo[2];
  const bool has_ghosts = at_plane(area.real, 0) != at_plane(area.with_ghosts, 0);
  const bool is_plain_input = pass_.is_input(value) && !value.region && !value.storage.is_mask;
  area.in_array = pass_.is_input(value) ? is_plain_input && !has_ghosts : ring.bypassed;
  if (has_ghosts) area.ghost_lines = find_ghost_lines(value.field, area);
  if (value.array >= 0) area.array_plane_bytes = array_of(index).layout.plane_pitch() * plan_.cell_bytes;
  area.first = area.in_array ? array_plane(index, first) : scratch_plane(index, ring.start);
  area.plane_bytes = area.in_array ? area.array_plane_bytes : ring.plane_bytes;
  area.slots = ring.slots;
  // Some planes before the first real one may be written too, for the sake of a stage's other results.
  const Index place = first + plan_.front.windows[index].lag - ring.behind;
  area.slot_of_first = static_cast<std::uint32_t>(place - round_down(place - (1 << 24), ring.slots));
  if (const auto& alike = value.storage.alike)
    area.alike = {std::max(alike->first, first), std::min(alike->end, area.real.hi[2])};
  if (is_plain_input)
    area.fetched_from = static_cast<const char*>(array_plane(index, first).from(area.real.lo).first);
  if (value.region && value.array >= 0) {
    std::vector<Box> boxes = boxes_of(value.region, grid_size);
    for (Box& box : boxes) box = upright(box, dims_);
    area.parts = parts_of(array_of(index), boxes);
    std::erase_if(area.parts,
                  [&](const ArrayView& part) { return intersection(part.layout.stored, area.real).empty(); });
  }
  return area;
}

ArrayView TileValues::as_array(ValueId value, Index z) const {
  const TilePlane ring = plane(value, z);
  return {ring.data,
          {at_plane({ring.origin, {ring.origin[0] + ring.pitch, areas_[value].real.hi[1], 0}}, z),
           ring.cell_bytes}};
}

void TileValues::fetch(ValueId input, Index z) const {
  const Box wanted = at_plane(areas_[input].real, z);
  const ArrayView to = as_array(input, z);
  if (pass_.values[input].region) {
    for_each_row(
        wanted, [&](Offset first) { std::memset(to.at(first), 0, wanted.size()[0] * to.layout.cell_bytes); });
    for (const ArrayView& part : areas_[input].parts)
      copy_on_host({part, to, intersection(wanted, part.layout.stored)});
  } else {
    copy_on_host({array_of(input), to, wanted, along(2, areas_[input].plane_to_read(z) - z)});
  }
  add_ghosts(input, z);
}

void TileValues::finish(ValueId value, Index z) const {
  if (has_plane(areas_[value].real, z)) add_ghosts(value, z);
  if (pass_.values[value].array < 0 || !has_plane(tile_, z)) return;
  for (const ArrayView& part : areas_[value].parts)
    copy_on_host({as_array(value, z), part, intersection(at_plane(tile_, z), part.layout.stored)});
  if (pass_.values[value].region) return;
  const TilePlane from = plane(value, z);
  const TilePlane to = array_plane(value, z);
  for (Index y = tile_.lo[1]; y < tile_.hi[1]; ++y)
    std::memcpy(to.at(tile_.lo[0], y), from.at(tile_.lo[0], y), tile_.size()[0] * to.cell_bytes);
}

TilePlane TileValues::array_plane(ValueId value, Index z) const {
  const Layout& layout = array_of(value).layout;
  const Offset origin{layout.stored.lo[0], layout.stored.lo[1], z};
  return {array_of(value).at(origin), origin, layout.row_pitch(), layout.cell_bytes};
}

TilePlane TileValues::scratch_plane(ValueId value, Index start) const {
  const CpuTilePlan::Ring& ring = plan_.rings[value];
  return {scratch_ + start, tile_.lo - ring.extent.below, ring.pitch, plan_.cell_bytes};
}

TilePlane TileValues::plane(ValueId value, Index z) const {
  TilePlane found = areas_[value].first;
  found.data = areas_[value].data_of(z);
  return found;
}

TilePlane TileValues::extended_plane(ValueId value, Index z, Index spare, Index other) const {
  if (has_plane(areas_[value].real, z)) return plane(value, z);
  const auto side = side_beyond(plan_.domain, 2, z);
  if (!side) return plane(value, z);
  const GhostSweep& rule = sweeps_.of(pass_.values[value].field, *side);
  const TilePlane image = extended_plane(value, rule.fold.image(z), other, spare);
  const TilePlane ghost = scratch_plane(value, spare);
  const Box box = at_plane(areas_[value].with_ghosts, z);
  apply_rule(value, rule, box, image.from(box.lo), ghost.from(box.lo), rule.fold.image(z) - z);
  return ghost;
}

void TileValues::apply_rule(ValueId value, const GhostSweep& rule, const Box& box, Rows image, Rows ghost,
                            Index distance) const {
  Sweep sweep = sweep_over(box, launch_, pass_.values[value].time);
  sweep.planes = &image;
  sweep.results = &ghost;
  sweep.distance = static_cast<double>(std::abs(distance));
  rule.fill(sweep);
}

/// Along x and then y, inner layers first: on a short axis an image may be a ghost of the other face.
std::vector<TileValues::GhostLine> TileValues::find_ghost_lines(FieldId field, const Area& area) const {
  std::vector<GhostLine> lines;
  Box filled = area.real;
  const auto add = [&](Side side, Index layer, Index layers) {
    const GhostSweep& rule = sweeps_.of(field, side);
    if (layer >= layers || rule.fill.function == nullptr || (rule.is_constant && layer > 0)) return;
    const Index thickness = rule.is_constant ? layers : 1;
    const Index index = side.high ? filled.hi[side.axis] + layer : filled.lo[side.axis] - thickness - layer;
    const Index distance = rule.is_constant ? 0 : rule.fold.image(index) - index;
    const Box line = with_range(filled, side.axis, index, index + thickness);
    lines.push_back({&rule, line, line.lo + along(side.axis, distance), distance});
  };
  for (int axis = 0; axis < 2; ++axis) {
    const Index below = filled.lo[axis] - area.with_ghosts.lo[axis];
    const Index above = area.with_ghosts.hi[axis] - filled.hi[axis];
    for (Index layer = 0; layer < std::max(below, above); ++layer) {
      add({axis, false}, layer, below);
      add({axis, true}, layer, above);
    }
    filled = with_range(filled, axis, area.with_ghosts.lo[axis], area.with_ghosts.hi[axis]);
  }
  return lines;
}

void TileValues::add_ghosts(ValueId value, Index z) const {
  if (areas_[value].ghost_lines.empty()) return;
  const TilePlane values = plane(value, z);
  for (const auto& [rule, cells, image, distance] : areas_[value].ghost_lines)
    apply_rule(value, *rule, at_plane(cells, z), values.from(image), values.from(cells.lo), distance);
}

}  // namespace halocline
