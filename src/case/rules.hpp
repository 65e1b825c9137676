#pragma once

#include "case/constants.hpp"
#include "frontend/builder.hpp"

namespace halocline {

/// Works out which `boundary` entry governs each face of each field.
class BoundaryRules {
 public:
  BoundaryRules(const Entry& root, int dims);

  [[nodiscard]] const std::array<bool, max_axes>& periodic() const { return periodic_; }

  /// Gives the builder the rules of field number `field`, whose table is `entry`.
  void apply(ProgramBuilder& builder, FieldId field, const Entry& entry, Constants& constants) const;

 private:
  struct Choice {
    Entry rule;
    /// Not a default, so it may not contradict a periodic axis.
    bool is_explicit = false;
    /// From `[grid]`.
    bool is_inherited = false;
  };

  [[nodiscard]] Choice choose(const Entry& field, Side side) const;

  Entry grid_rules_;
  int dims_;
  std::array<bool, max_axes> periodic_{};
};

}  // namespace halocline
