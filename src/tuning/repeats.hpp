#pragma once

#include <algorithm>
#include <array>
#include <functional>

namespace halocline {

/// The middle one of several results by their `key`, so that a busy moment of the host does not count.
template <std::size_t Count = 3, class Try, class Key = std::identity>
auto median_try(const Try& one_try, Key key = {}) {
  std::array<decltype(one_try()), Count> results{};
  std::ranges::generate(results, one_try);
  std::ranges::sort(results, {}, key);
  return results[Count / 2];
}

}  // namespace halocline
