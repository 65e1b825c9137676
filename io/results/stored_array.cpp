#include "io/results/stored_array.hpp"

#include <fmt/format.h>

#include <cmath>

namespace halocline {
namespace {

/// The least value of an integer type, and the first that is too large. Both are exact.
std::array<double, 2> bounds_of(ElementType type) {
  const double values = std::ldexp(1, static_cast<int>(8 * type.bytes));
  if (type.kind == ElementType::Kind::Signed) return {-values / 2, values / 2};
  return {0, values};
}

bool are_whole_and_within(ElementType type, Precision precision, const std::byte* values, Index count) {
  const std::array bounds = bounds_of(type);
  return with_type(precision, [&]<class T>(T) {
    return std::ranges::all_of(std::span(reinterpret_cast<const T*>(values), count), [&](double value) {
      return value >= bounds[0] && value < bounds[1] && value == std::rint(value);
    });
  });
}

std::string overflow_text(const StoredArray& array, std::string_view holder) {
  if (array.type.kind == ElementType::Kind::Float) {
    return fmt::format(
        "values of '{}' overflow f32, and {} has infinities in their place; \"f64\" as the "
        "output's 'precision' or 'dtype' holds them",
        array.name, holder);
  }
  return fmt::format(
      "values of '{}' do not fit {}, since they are not whole or are out of its range, and {} has the "
      "nearest that do, or 0 for a NaN; give it another 'dtype'",
      array.name, array.type.name(), holder);
}

}  // namespace

void StoredArray::store(Precision precision, const std::byte* values, Index count, std::byte* stored) const {
  const bool overflows =
      encode(precision, {values, bytes_of(precision)}, count, type, {stored, type.bytes}) ||
      (type.kind != ElementType::Kind::Float && !are_whole_and_within(type, precision, values, count));
  if (Overflow untold = Overflow::None; overflows) overflow->compare_exchange_strong(untold, Overflow::Found);
}

std::optional<std::string> overflow_warning(const Communicator& communicator,
                                            std::span<const StoredArray> arrays, std::string_view holder) {
  std::vector<double> found;
  for (const StoredArray& array : arrays)
    found.push_back(*array.overflow == StoredArray::Overflow::Found ? 1 : 0);
  found = communicator.maximum(std::move(found));
  Names texts;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    if (found[k] == 0) continue;
    *arrays[k].overflow = StoredArray::Overflow::Told;
    texts.push_back(overflow_text(arrays[k], holder));
  }
  return texts.empty() ? std::nullopt : std::optional(joined(texts, "\n"));
}

}  // namespace halocline
