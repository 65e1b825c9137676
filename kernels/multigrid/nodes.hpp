// What a multigrid cycle does at one node of a level that is a graph.
#ifndef HALOCLINE_KERNELS_MULTIGRID_NODES_HPP
#define HALOCLINE_KERNELS_MULTIGRID_NODES_HPP

#include "kernels/multigrid/job.hpp"

namespace halocline::multigrid {

template <Work What>
HC_INLINE void sweep_node(const Job& job, int node) {
  const float own = What == Work::StartNode ? 0 : job.from[node];
  float diagonal = job.level.masses[node];
  float residual = job.level.right_side[node] - diagonal * own;
  for (int entry = job.rows.starts[node]; entry < job.rows.starts[node + 1]; ++entry) {
    diagonal += job.rows.weights[entry];
    if constexpr (What != Work::StartNode)
      residual += job.rows.weights[entry] * (job.from[job.rows.places[entry]] - own);
  }
  job.to[node] = What == Work::NodeResidual ? residual : relaxed(own, residual, diagonal, job.weight);
}

template <Work What>
HC_INLINE void do_node(const Job& job, int node) {
  if constexpr (What == Work::Pick) {
    job.to[node] = job.from[job.rows.places[node]];
  } else if constexpr (What == Work::AddPicked) {
    job.to[node] += job.from[job.rows.places[node]];
  } else if constexpr (What == Work::SumRow) {
    float sum = 0;
    for (int entry = job.rows.starts[node]; entry < job.rows.starts[node + 1]; ++entry)
      sum += job.from[job.rows.places[entry]];
    job.to[node] = sum;
  } else {
    sweep_node<What>(job, node);
  }
}

}  // namespace halocline::multigrid

#endif
