#pragma once

#include <atomic>

#include "decomposition/communicator.hpp"
#include "support/element.hpp"

namespace halocline {

/// A field or a derived value, as a snapshot or a view holds it.
struct StoredArray {
  enum class Overflow : std::uint8_t { None, Found, Told };

  std::string name;
  /// The axes on which its values sit half a cell higher.
  std::array<bool, max_axes> stagger{};
  ElementType type;
  /// Whether it has had a value that its type cannot hold. The writing thread finds that.
  std::shared_ptr<std::atomic<Overflow>> overflow = std::make_shared<std::atomic<Overflow>>();

  /// Converts packed values to its type, with every NaN alike.
  void store(Precision precision, const std::byte* values, Index count, std::byte* stored) const;
};

/// Collective: of the arrays that have overflowed, once for each. `holder` is "a snapshot" or the like.
std::optional<std::string> overflow_warning(const Communicator& communicator,
                                            std::span<const StoredArray> arrays, std::string_view holder);

/// The dataset with the coordinates of an axis.
inline std::string scale_name(int axis, bool staggered) {
  return std::string(axis_names[axis]) + (staggered ? "_staggered" : "");
}

struct Moment {
  Index step = 0;
  double time = 0;
};

}  // namespace halocline
