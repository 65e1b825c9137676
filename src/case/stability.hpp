#pragma once

#include <functional>

#include "lang/program.hpp"

namespace halocline {

/// The model with another `dt`, and in f64. Throws `InputError` if the case does not allow that one.
using ModelAt = std::function<Program(double dt)>;

/// Why the run will blow up; nothing if it will not, or if the model is beyond the analysis.
std::optional<std::string> stability_warning(const ModelAt& model_at, double dt, Index steps);

}  // namespace halocline
