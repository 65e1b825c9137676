#pragma once

#include <memory>

#include "core/box.hpp"

namespace halocline {

// For memory that other libraries use too. All is for the current GPU.

/// The host waits for all that this process has queued, on any library's streams.
void finish_all_streams();

/// Later work on the second `cudaStream_t` waits for the work now on the first.
void order_streams(void* earlier, void* later);

std::shared_ptr<void> allocate_on_gpu(Index bytes);

/// Packs rows of `size[0]` bytes from the GPU's memory into its own or the host's. In `from` they are
/// `stored[0]` bytes apart, and a plane has `stored[1]` of them. It waits for all streams, before and after.
void pack_from_gpu(void* to, const void* from, Offset size, Offset stored);

}  // namespace halocline
