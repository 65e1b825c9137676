#pragma once

#include "case/case_files.hpp"
#include "case/constants.hpp"
#include "frontend/lower.hpp"

namespace halocline {

/// Passes round differently from a direct sum, so a case takes them only if it is too large without.
enum class KernelMethod : std::uint8_t { DirectSums, Passes };

/// An entry of `[kernels]`: a nested list, a file or a Gaussian.
KernelArray read_kernel(const Entry& entry, Constants& constants, CaseFiles& files, KernelMethod method);

}  // namespace halocline
