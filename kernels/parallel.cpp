#include "kernels/parallel.hpp"

#include <omp.h>

#include <exception>

namespace halocline {

void parallel_for(Index items, int threads, const std::function<void(Index, int)>& body) {
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (items > 1) default(none) \
    shared(items, body, failure)
  for (Index item = 0; item < items; ++item) {
    try {
      body(item, omp_get_thread_num());
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void touch_in_parallel(std::byte* memory, Index bytes, int threads) {
  constexpr Index page = 4096;
  constexpr Index part_bytes = Index{8} << 20U;
  parallel_for(ceil_div(bytes, part_bytes), threads, [&](Index part, int /*thread*/) {
    for (Index at = part * part_bytes; at < std::min(bytes, (part + 1) * part_bytes); at += page)
      memory[at] = {};
  });
}

void copy_in_parallel(std::span<const BoxCopy> copies, int threads) {
  constexpr Index least_cells_per_thread = 1 << 16;
  for (const BoxCopy& copy : copies) {
    const std::vector<Box> parts =
        slabs(copy.box, std::max(least_cells_per_thread, ceil_div(copy.box.cells(), threads)));
    parallel_for(std::ssize(parts), threads, [&](Index part, int /*thread*/) {
      copy_on_host({copy.from, copy.to, parts[part], copy.shift});
    });
  }
}

}  // namespace halocline
