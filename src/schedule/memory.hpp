#pragma once

#include "schedule/plan.hpp"

namespace halocline {

/// The cells around the largest subdomain that a halo takes in.
double halo_cells(const Partition& partition, const Extent& halo);

/// From the plan's rounds, sets its `halo`, `buffer_counts`, `masks` and `bytes_per_rank`.
void count_memory(const Program& program, Estimator& backend, Plan& plan);

}  // namespace halocline
