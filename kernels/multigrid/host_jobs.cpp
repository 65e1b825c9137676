#include "kernels/multigrid/host_jobs.hpp"

#include "kernels/multigrid/work.hpp"
#include "kernels/parallel.hpp"

namespace halocline {
namespace {

struct LevelRows {
  template <multigrid::Work What, int Dims, class Outer>
  static void run(const multigrid::Job& given, const Box& part) {
    // No store can touch a copy, so the compiler keeps it in registers.
    const multigrid::Job job = given;
    const auto lo = static_cast<int>(part.lo[0]);
    const auto hi = static_cast<int>(part.hi[0]);
    for_each_row(part, [&](Offset start) {
      const auto y = static_cast<int>(start[1]);
      const auto z = static_cast<int>(start[2]);
      const multigrid::Row row = multigrid::row_of<What>(job, y, z);
      const bool is_inside = y >= 0 && y < job.level.size[1] && z >= 0 && z < job.level.size[2];
      const int first = is_inside ? std::clamp(1, lo, hi) : hi;
      const int end = std::clamp(job.level.size[0] - 1, first, hi);
      for (int x = lo; x < first; ++x) multigrid::do_cell<What, Dims, Outer>(job, row, x);
#pragma omp simd
      for (int x = first; x < end; ++x) multigrid::do_cell<What, Dims, Outer, false>(job, row, x);
      for (int x = end; x < hi; ++x) multigrid::do_cell<What, Dims, Outer>(job, row, x);
    });
  }

  template <multigrid::Work What>
  static void run_nodes(const multigrid::Job& given, const Box& part) {
    const multigrid::Job job = given;
    for (Index node = part.lo[0]; node < part.hi[0]; ++node)
      multigrid::do_node<What>(job, static_cast<int>(node));
  }
};

}  // namespace

void run_on_host(const multigrid::Job& job, int threads) {
  constexpr Index least_cells_per_thread = 1 << 13;
  const Box box = box_of(job);
  const std::vector<Box> parts =
      slabs(box, std::max(least_cells_per_thread, ceil_div(box.cells(), Index{2} * threads)));
  parallel_for(std::ssize(parts), threads, [&](Index part, int /*thread*/) {
    if (job.dims == 1) multigrid::dispatch_in<LevelRows, 1>(job, parts[part]);
    if (job.dims == 2) multigrid::dispatch_in<LevelRows, 2>(job, parts[part]);
    if (job.dims == 3) multigrid::dispatch_in<LevelRows, 3>(job, parts[part]);
  });
}

}  // namespace halocline
