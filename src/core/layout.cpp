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
  const auto row_bytes = static_cast<std::size_t>(copy.box.size()[0] * copy.to.layout.cell_bytes);
  for_each_row(copy.box, [&](Offset first) {
    std::memcpy(copy.to.at(first), copy.from.at(first + copy.shift), row_bytes);
  });
}

}  // namespace halocline
