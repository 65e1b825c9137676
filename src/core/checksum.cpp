#include "core/checksum.hpp"

#include <cmath>

namespace halocline {
namespace {

/// SplitMix64's output function, which is one to one.
Bits checksum_term(Bits value, Index place) {
  Bits word = value + static_cast<Bits>(place + 1) * 0x9E3779B97F4A7C15ULL;
  word = (word ^ (word >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  word = (word ^ (word >> 27U)) * 0x94D049BB133111EBULL;
  return word ^ (word >> 31U);
}

}  // namespace

Bits checksum(const std::byte* cells, const Box& box, Offset size, Precision precision) {
  return with_type(precision, [&]<class T>(T) {
    const T* value = reinterpret_cast<const T*>(cells);
    Bits sum = 0;
    for_each_row(box, [&](Offset first) {
      const Index row = (first[2] * size[1] + first[1]) * size[0];
      for (Index x = box.lo[0]; x < box.hi[0]; ++x, ++value)
        sum += checksum_term(to_bits(std::isnan(*value) ? not_a_number() : *value), row + x);
    });
    return sum;
  });
}

Bits checksum(const std::vector<double>& values) {
  const Offset size{std::ssize(values), 1, 1};
  return checksum(reinterpret_cast<const std::byte*>(values.data()), {{}, size}, size, Precision::F64);
}

Bits checksum(std::string_view text) {
  Bits sum = 0;
  for (Index place = 0; place < std::ssize(text); ++place)
    sum += checksum_term(static_cast<unsigned char>(text[place]), place);
  return sum;
}

}  // namespace halocline
