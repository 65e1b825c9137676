// From a multigrid job to the loop that does it.
#ifndef HALOCLINE_KERNELS_MULTIGRID_WORK_HPP
#define HALOCLINE_KERNELS_MULTIGRID_WORK_HPP

#include "kernels/multigrid/cells.hpp"
#include "kernels/multigrid/nodes.hpp"

namespace halocline::multigrid {

/// Calls `Loop::run<What, Dims, Outer>(job, rest...)` with the job's own three, or `Loop::run_nodes<What>`.
template <class Loop, int Dims, class... Rest>
HC_INLINE void dispatch_in(const Job& job, Rest... rest) {
  const bool wide = job.outer_is_double;
  switch (job.work) {
    case Work::Feed:
      return wide ? Loop::template run<Work::Feed, 3, double>(job, rest...)
                  : Loop::template run<Work::Feed, 3, float>(job, rest...);
    case Work::Enter:
      return wide ? Loop::template run<Work::Enter, Dims, double>(job, rest...)
                  : Loop::template run<Work::Enter, Dims, float>(job, rest...);
    case Work::Leave:
      return wide ? Loop::template run<Work::Leave, Dims, double>(job, rest...)
                  : Loop::template run<Work::Leave, Dims, float>(job, rest...);
    case Work::Coarsen: return Loop::template run<Work::Coarsen, Dims, float>(job, rest...);
    case Work::Start: return Loop::template run<Work::Start, Dims, float>(job, rest...);
    case Work::Smooth: return Loop::template run<Work::Smooth, Dims, float>(job, rest...);
    case Work::Residual: return Loop::template run<Work::Residual, Dims, float>(job, rest...);
    case Work::Restrict: return Loop::template run<Work::Restrict, Dims, float>(job, rest...);
    case Work::Prolong: return Loop::template run<Work::Prolong, 3, float>(job, rest...);
    case Work::Pick: return Loop::template run_nodes<Work::Pick>(job, rest...);
    case Work::AddPicked: return Loop::template run_nodes<Work::AddPicked>(job, rest...);
    case Work::SumRow: return Loop::template run_nodes<Work::SumRow>(job, rest...);
    case Work::StartNode: return Loop::template run_nodes<Work::StartNode>(job, rest...);
    case Work::SmoothNode: return Loop::template run_nodes<Work::SmoothNode>(job, rest...);
    case Work::NodeResidual: return Loop::template run_nodes<Work::NodeResidual>(job, rest...);
  }
}

}  // namespace halocline::multigrid

#endif
