#pragma once

#include "case/case_files.hpp"
#include "case/constants.hpp"
#include "lang/builder.hpp"

namespace halocline {

/// The `initial` and `previous` entries of the fields.
class InitialValues {
 public:
  /// Looks up every array that the fields name.
  InitialValues(Entry fields, CaseFiles& files);

  /// From the first array that is not resampled or, failing that, the first.
  [[nodiscard]] ImpliedGrid implied_grid() const;

  /// Starts each field after those that it reads, and returns the arrays that must be loaded.
  [[nodiscard]] std::vector<InputArray> apply(ProgramBuilder& builder, Constants& constants) const;

 private:
  [[nodiscard]] Fit fit(const Entry& value, const Grid& grid, Stagger stagger, Constants& constants) const;

  Entry fields_;
  CaseFiles& files_;
  std::vector<Entry> arrays_;
};

}  // namespace halocline
