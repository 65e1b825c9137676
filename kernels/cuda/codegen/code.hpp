#pragma once

#include "kernels/cuda/plan/kernel_design.hpp"

namespace halocline {

/// What the kernels of one module are written with.
struct CodeContext {
  DesignContext& design;
  const Program& program = design.program;
  ParameterTable parameters;
};

// Each writes the `struct Plan` that its skeleton takes, and the functions that it calls.
std::string plan_code(CodeContext& context, const Pass& pass, const ListedPlan& plan);
std::string plan_code(CodeContext& context, const Pass& pass, const GeneralPlan& plan);
std::string plan_code(CodeContext& context, const Pass& pass, const SumPlan& plan);
std::string plan_code(CodeContext& context, const Pass& pass, const BlockedPlan& plan);
std::string plan_code(CodeContext& context, const Pass& pass, const StagedPlan& plan);

/// How a value's array is stored, as a type of arguments.hpp.
std::string kept_type(const Pass& pass, const Value& value);

/// An input's `cuda::InputStorage`.
std::string storage_type(const Pass& pass, ValueId input);

/// `struct Space`, for a domain on the kernel's axes.
std::string space_code(const Domain& domain);

/// `struct RulesN` for each field N that the pass reads, as extend.cuh and ghosts.cuh want it.
/// Only the faces of the first `axes` axes count.
std::string rules_code(CodeContext& context, const Pass& pass, int dims, int axes = max_axes);

}  // namespace halocline
