#pragma once

#include <functional>
#include <span>

#include "core/layout.hpp"

namespace halocline {

/// Runs `body(item, thread)` for each item on OpenMP threads. If any throws, the others still
/// run, and then one of the exceptions is passed on.
void parallel_for(Index items, int threads, const std::function<void(Index, int)>& body);

void copy_in_parallel(std::span<const BoxCopy> copies, int threads);

/// Writes a zero to each page.
void touch_in_parallel(std::byte* memory, Index bytes, int threads);

}  // namespace halocline
