#pragma once

#include "kernels/cuda/plan/kernel_design.hpp"

namespace halocline {

struct DesignedPass {
  const Pass* pass;
  const KernelDesign* design;
};

/// One file of generated code.
struct Module {
  std::string code;
  /// For each pass.
  std::vector<GpuEntryPoint> entry_points;
  /// What its array `parameters` must be filled with.
  std::vector<Parameter> parameters;
};

Module write_module(DesignContext& design, const std::vector<DesignedPass>& passes);

}  // namespace halocline
