#pragma once

#include "runtime/machine.hpp"

namespace halocline {

/// Collective: finds which ranks share a host, and times messages through the machine's transport, between
/// pairs of ranks on one host and then on two. All pairs send at once, and large messages grow until one
/// takes about `seconds`. A kind of link that the job lacks is taken to be like the other.
Network measure_network(Machine& machine, double seconds);

}  // namespace halocline
