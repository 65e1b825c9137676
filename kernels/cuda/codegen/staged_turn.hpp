#pragma once

#include "kernels/cuda/codegen/code.hpp"

namespace halocline {

/// The generated parts of a staged plan that compute.
struct StagedTurn {
  /// The functions for one cell, which go before the plan.
  std::string functions;
  /// The members of `Registers`, and the body of `advance`.
  std::string registers;
  std::string body;
};

/// It names task k's work `Tk`, and value k's ring `Vk`.
StagedTurn write_turn(CodeContext& context, const StagedPlan& plan);

}  // namespace halocline
