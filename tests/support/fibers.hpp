#pragma once

#include <functional>
#include <span>

#include "tests/support/emulated_thread.hpp"

namespace halocline::test {

/// What memory holds until something has been written there. As a number it is a NaN.
inline constexpr int poison = 0xFF;

/// Runs the blocks of one cluster, from `state.block` on, with a fiber for each thread. A copy to shared
/// memory spoils its place at once, and lands only when its thread awaits it.
void run_cluster(EmulatedThread& state, int blocks, int threads, std::span<char> shared,
                 const std::function<void()>& kernel);

}  // namespace halocline::test
