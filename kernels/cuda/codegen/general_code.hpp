#pragma once

#include "kernels/cuda/codegen/code.hpp"

namespace halocline {

/// What differs between the plans of the general skeleton: the code before `Plan`, its members, and the
/// bodies of its functions.
struct GeneralParts {
  std::string before;
  std::string members;
  std::string fill;
  std::string fetch;
  std::string cell;
  std::string finish;
};

std::string general_code(const Pass& pass, const GeneralPlan& plan, const GeneralParts& parts);

}  // namespace halocline
