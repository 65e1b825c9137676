#pragma once

#include <array>
#include <cstdint>

namespace halocline {

/// What a rank's time goes to. `Wait` is for halos or for slower ranks, where no work hides it.
enum class Phase : std::uint8_t { Interior, Rim, Pack, Wait, Reductions, Output, Startup };

inline constexpr std::array<const char*, 7> phase_names{"interior",   "rim", "pack",   "wait",
                                                        "reductions", "io",  "startup"};

/// The seconds spent in each phase.
struct PhaseTimes : std::array<double, phase_names.size()> {
  PhaseTimes() : array{} {}

  [[nodiscard]] double of(Phase phase) const { return (*this)[static_cast<std::size_t>(phase)]; }
  double& of(Phase phase) { return (*this)[static_cast<std::size_t>(phase)]; }
};

}  // namespace halocline
