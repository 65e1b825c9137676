#pragma once

#include "solver/simulation.hpp"

namespace halocline {

/// Cuts a long advance into parts of about a tenth of a second, so that it can be watched and stopped.
class Pacer {
 public:
  struct Listeners {
    /// Between parts, on every rank. If any says no, all stop.
    std::function<bool(const Progress&)> go_on;
    std::function<void(const std::string&)> warn;
  };

  /// Collective. Returns whether it took all the steps. Either way the fields may then be looked at.
  bool advance(Simulation& simulation, const Case& problem, const Communicator& communicator, Index steps,
               const Listeners& listeners);

 private:
  /// Whole rounds, so that the parts need no kernels that one piece would not.
  Index rounds_in_a_part_ = 1;
};

}  // namespace halocline
