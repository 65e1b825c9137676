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
  const Index from_bytes = copy.from.layout.cell_bytes;
  const Index to_bytes = copy.to.layout.cell_bytes;
  const Index width = copy.box.size()[0];
  const Precision wide =
      std::max(from_bytes, to_bytes) == bytes_of(Precision::F32) ? Precision::F32 : Precision::F64;
  for_each_row(copy.box, [&](Offset first) {
    const std::byte* from = copy.from.at(first + copy.shift);
    std::byte* to = copy.to.at(first);
    if (from_bytes == to_bytes) {
      std::memcpy(to, from, width * to_bytes);
      return;
    }
    with_type(wide, [&]<class T>(T) {
      // A damaged checkpoint may hold anything.
      const auto narrowed = [](T value) {
        return static_cast<std::uint8_t>(value >= 0 && value <= 255 ? value : 0);
      };
      if (to_bytes == 1) {
        std::transform(reinterpret_cast<const T*>(from), reinterpret_cast<const T*>(from) + width,
                       reinterpret_cast<std::uint8_t*>(to), narrowed);
      } else {
        std::copy_n(reinterpret_cast<const std::uint8_t*>(from), width, reinterpret_cast<T*>(to));
      }
    });
  });
}

}  // namespace halocline
