#pragma once

#include "case/case.hpp"

namespace halocline {

/// The steps at which a run stops to write something.
class Timetable {
 public:
  explicit Timetable(const Case& problem)
      : last_(problem.steps),
        diagnostics_every_(problem.program.diagnostics.empty() && problem.program.stop == no_node
                               ? 0
                               : problem.output.diagnostics_every),
        snapshot_every_(problem.output.fields.empty() ? 0 : problem.output.snapshot_every) {}

  [[nodiscard]] bool takes_diagnostics(Index step) const {
    return step == 0 || step == last_ || is_due(step, diagnostics_every_);
  }
  [[nodiscard]] bool takes_snapshot(Index step) const {
    return step == last_ || is_due(step, snapshot_every_);
  }

  [[nodiscard]] Index next_stop(Index step) const {
    Index next = last_;
    for (const Index every : {diagnostics_every_, snapshot_every_}) {
      if (every > 0) next = std::min(next, round_up(step + 1, every));
    }
    return next;
  }

 private:
  static bool is_due(Index step, Index every) { return every > 0 && step % every == 0; }

  Index last_;
  Index diagnostics_every_;
  Index snapshot_every_;
};

}  // namespace halocline
