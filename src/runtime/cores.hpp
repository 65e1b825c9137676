// A rank's share of its host's cores.
#pragma once

#include "runtime/machine.hpp"

namespace halocline {

/// Collective: the cores that this rank may use, divided among the ranks that may use them.
double own_cores(const Communicator& communicator);

/// Collective: whether any ranks or threads take turns on a core or a GPU.
bool shares_hardware(const Machine& machine);

/// OMP_NUM_THREADS, or else one for each core.
int threads_for(double cores);
/// Collective: the least that a rank would take for its own cores.
int default_threads(const Communicator& communicator);

}  // namespace halocline
