#pragma once

#include "io/formats/section.hpp"
#include "runtime/machine.hpp"

namespace halocline {

/// What a rank may take for its pieces. It is the same on all ranks.
struct Budget {
  /// In bytes.
  double host = 0;
  double device = 0;
  /// By how much a host may then exceed the limit.
  double excess = 0;
  /// Rather than refuse even the smallest piece, a GPU's context is left out of the count.
  double device_at_most = device;
  /// A limit was given.
  bool is_asked = false;
};

/// Collective. `memory` is for all ranks of a host together; 0 means half of what is free. The program,
/// threads' stacks, the files' buffers and a GPU's context count too, unless the limit is too small even for
/// them.
Budget budget_for(const Section& input, const Machine& machine, double memory);

}  // namespace halocline
