#include "case/regions.hpp"

#include <fmt/format.h>

#include "case/face_tables.hpp"
#include "ir/limits.hpp"

namespace halocline {

Region read_region(const Entry& entry, const Grid& grid, Constants& constants) {
  if (!entry) return std::nullopt;
  entry.allow_keys(with_face_keys({}, grid.dims));
  if (entry.entries().empty()) entry.fail("name a face or an axis, as in { x = 20, z_max = 20 }");
  Extent layers;
  for (const Side side : sides(grid.dims)) {
    const Entry given = entry_for_face(entry, side);
    const Index count = given ? constants.whole_number(given, 0, limits::axis_length) : 0;
    if (count > 0 && grid.domain.periodic[side.axis])
      given.fail(fmt::format("{} is periodic, so it has no faces", axis_names[side.axis]));
    (side.high ? layers.above : layers.below)[side.axis] = std::min(count, grid.domain.size[side.axis]);
  }
  return layers;
}

}  // namespace halocline
