#pragma once

#include "halocline/halocline.hpp"
#include "solver/simulation.hpp"

namespace halocline {

/// The probes' samples that a caller has not taken yet. Only the root has their values.
class KeptSamples {
 public:
  void add(const std::vector<ProbeRows>& rows);
  /// The next row of each probe is its first again.
  void restart() { probes_.clear(); }
  /// Collective.
  std::map<std::string, ProbeSamples> take(const Program& program, const Communicator& communicator);

 private:
  std::vector<ProbeSamples> probes_;
};

}  // namespace halocline
