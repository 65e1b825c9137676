#pragma once

#include "case/case_files.hpp"
#include "case/constants.hpp"
#include "case/kernels.hpp"
#include "case/rules.hpp"

namespace halocline {

/// `[model]`, and the names that it is written in.
class Model {
 public:
  Model(const Entry& root, KernelMethod kernel_method);

  /// The tables and kernels, the fields with their rules, and the derived values.
  void declare(ProgramBuilder& builder, const BoundaryRules& rules, Constants& constants,
               CaseFiles& files) const;

  /// Spoils a builder in which all is declared, to find the mistakes in the derived values.
  void check_derived(ProgramBuilder& scratch) const;

  void apply(ProgramBuilder& builder) const;

  /// Where mistakes in the statements are shown.
  [[nodiscard]] const Entry& text() const { return text_; }

 private:
  [[nodiscard]] bool assigns(const std::string& field) const;

  Entry root_;
  KernelMethod kernel_method_;
  Entry text_;
  std::vector<Statement> statements_;
  std::optional<Integrator> integrator_;
};

}  // namespace halocline
