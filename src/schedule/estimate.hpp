#pragma once

#include "schedule/cost_model.hpp"
#include "schedule/round.hpp"

namespace halocline {

/// What a back end expects of a pass. It must be the same on all ranks.
struct Estimate {
  /// Nanoseconds for each cell of the subdomain, and the work that the cost model priced to get them.
  double cost = 0;
  Terms work;
  /// How much of the subdomain to leave until its halo has come, so that no tile is wasted on a thin rim.
  Offset rim;
  /// Working memory besides the arrays.
  double scratch_bytes = 0;
  std::string summary;
  /// Why it has this kernel and no other, where there is a choice.
  std::string reason;
  /// A GPU kernel's scheme and shape, as HALOCLINE_TILE would ask for them.
  std::string tile;
  /// The kernel itself divides its tiles between the interior and the rim, given a `Launch::portion`.
  bool takes_portions = false;
  /// The share of the usual time to launch it that is not hidden behind the kernel before.
  double launches = 1;
  /// It is quicker if no output takes the buffer of an input.
  bool shuns_in_place = false;
  /// The periodic axes on which the kernel takes indices round, and so needs no halo.
  AxisFlags wraps{};
};

/// What planning needs of a back end.
class Estimator {
 public:
  Estimator() = default;
  Estimator(const Estimator&) = delete;
  Estimator& operator=(const Estimator&) = delete;
  virtual ~Estimator() = default;

  [[nodiscard]] virtual const CostModel& cost_model() const = 0;

  /// Whether it may be asked about a pass that has `Pass::lists`.
  [[nodiscard]] virtual bool takes_lists() const { return false; }

  /// Nothing if the pass is too much for one kernel, which a single stage never is. Not for sparse passes.
  virtual std::optional<Estimate> estimate(const Pass& pass) = 0;
};

/// For a pass that has been scheduled. A sparse one counts for nothing.
inline Estimate estimate_of(Estimator& backend, const Pass& pass) {
  return pass.first_stage().is_sparse() ? Estimate{} : backend.estimate(pass).value_or(Estimate{});
}

}  // namespace halocline
