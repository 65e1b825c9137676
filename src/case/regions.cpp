#include "case/regions.hpp"

#include <fmt/format.h>

#include "ir/boundary.hpp"
#include "ir/limits.hpp"

namespace halocline {

Region read_region(const Entry& entry, const Grid& grid, Constants& constants) {
  if (!entry) return std::nullopt;
  Names faces;
  for (const Side side : sides(grid.dims))
    faces.insert(faces.end(), {std::string(axis_names[side.axis]), name_of(side)});
  entry.allow_keys(faces);
  if (entry.entries().empty()) entry.fail("name a face or an axis, as in { x = 20, z_max = 20 }");
  Extent layers;
  for (const Side side : sides(grid.dims)) {
    const Entry given = entry[name_of(side)] ? entry[name_of(side)] : entry[axis_names[side.axis]];
    const Index count = given ? constants.whole_number(given, 0, limits::axis_length) : 0;
    if (count > 0 && grid.domain.periodic[side.axis])
      given.fail(fmt::format("{} is periodic, so it has no faces", axis_names[side.axis]));
    (side.high ? layers.above : layers.below)[side.axis] = std::min(count, grid.domain.size[side.axis]);
  }
  return layers;
}

}  // namespace halocline
