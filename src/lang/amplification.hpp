#pragma once

#include <complex>

#include "lang/program.hpp"

namespace halocline {

/// Von Neumann's analysis: what a step does to a wave, far from any face.
class Amplification {
 public:
  /// Radians for each cell, along each axis.
  using Wave = std::array<double, max_axes>;

  /// Nothing unless the step is linear in the assigned fields, with constant coefficients, and of modest
  /// size. Forcing terms do not matter, and a coefficient field that starts as one number counts as that
  /// number.
  static std::optional<Amplification> of(const Program& program);

  /// The logarithm of the factor by which a step multiplies the wave in the long run. Rounding leaves it
  /// uncertain by about 1e-8.
  [[nodiscard]] double growth(const Wave& wave) const;

  /// The wave that grows most, from a lattice of waves and from `hint`.
  [[nodiscard]] Wave worst_wave(const Wave& hint) const;

 private:
  struct Term {
    VersionId target = no_version;
    VersionId source = no_version;
    Offset offset;
    double weight = 0;
  };

  [[nodiscard]] Wave climb(Wave wave) const;

  /// In the order of the stages.
  std::vector<Term> terms_;
  std::vector<Carry> state_;
  std::size_t versions_ = 0;
  std::vector<int> axes_;
};

}  // namespace halocline
