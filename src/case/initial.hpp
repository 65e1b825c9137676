#pragma once

#include "case/case_files.hpp"
#include "case/constants.hpp"
#include "frontend/builder.hpp"

namespace halocline {

/// The `initial` and `previous` entries of the fields.
class InitialValues {
 public:
  /// Looks up every array that the fields name.
  InitialValues(const Entry& root, CaseFiles& files);

  /// From the array that `like` names; or else the first that is not resampled or, failing that, the first.
  [[nodiscard]] ImpliedGrid implied_grid() const;

  /// Starts each field after those that it reads, and returns the arrays that must be loaded.
  [[nodiscard]] std::vector<InputArray> apply(ProgramBuilder& builder, Constants& constants) const;

  /// Where the arrays' own coordinates disagree with the grid.
  [[nodiscard]] Names warnings(const std::vector<InputArray>& inputs, const Grid& grid) const;

  /// Of the axes that `like` takes from a file that names them.
  [[nodiscard]] std::array<std::string, max_axes> units() const;

 private:
  void place_axis(const Entry& value, Constants& constants, int axis, Index length, Axis& line) const;
  [[nodiscard]] std::string cure_for_shape(const Entry& value, const std::vector<Index>& needed) const;
  [[nodiscard]] Fit fit(const Entry& value, const Grid& grid, Stagger stagger, Constants& constants) const;

  Entry fields_;
  Entry grid_;
  Entry like_;
  CaseFiles& files_;
  std::vector<Entry> arrays_;
};

}  // namespace halocline
