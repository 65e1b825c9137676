// A rank's share of its device's memory.
#pragma once

#include "runtime/machine.hpp"

namespace halocline {

/// Collective: the bytes that every rank can count on for its arrays.
double memory_per_rank(const Machine& machine);

/// Collective: the same, less what NCCL will take to exchange the halos of this partition.
double memory_for_arrays(const Machine& machine, const Partition& partition);

inline constexpr Index usual_gpus_per_host = 4;

/// What NCCL is likely to take from each GPU of a job that is not running yet.
double likely_nccl_bytes(const Partition& partition, Index ranks_per_host);

}  // namespace halocline
