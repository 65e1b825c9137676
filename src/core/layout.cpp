#include "core/layout.hpp"

#include <cstring>

namespace halocline {

Layout aligned_layout(const Box& needed, Index cell_bytes) {
  if (needed.empty()) return {.stored = {}, .cell_bytes = cell_bytes};
  // Whole cache lines, unless rows are so short that the padding would count.
  const Index unit = (needed.size()[0] * cell_bytes >= 2048 ? 128 : 32) / cell_bytes;
  return {.stored = with_range(needed, 0, round_down(needed.lo[0], unit), round_up(needed.hi[0], unit)),
          .cell_bytes = cell_bytes};
}

void copy_on_host(const BoxCopy& copy) {
  const Box& box = copy.box;
  if (box.empty()) return;
  const auto row_bytes = static_cast<std::size_t>(box.size()[0] * copy.to.layout.cell_bytes);
  for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
    for (Index y = box.lo[1]; y < box.hi[1]; ++y) {
      const Offset start{box.lo[0], y, z};
      std::memcpy(copy.to.at(start), copy.from.at(start + copy.shift), row_bytes);
    }
  }
}

}  // namespace halocline
