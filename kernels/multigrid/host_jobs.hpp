#pragma once

#include "core/box.hpp"
#include "kernels/multigrid/job.hpp"

namespace halocline {

inline Box box_of(const multigrid::Job& job) {
  return {{job.lo[0], job.lo[1], job.lo[2]}, {job.hi[0], job.hi[1], job.hi[2]}};
}

void run_on_host(const multigrid::Job& job, int threads);

}  // namespace halocline
