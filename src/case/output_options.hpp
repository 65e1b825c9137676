// A case's [output]: where a run writes, and when.
#pragma once

#include "case/case.hpp"
#include "case/constants.hpp"

namespace halocline {

/// For the `precision` of [output], and for that of the whole case.
Precision read_precision(const Entry& entry, Precision unless_given);

/// A number of steps, or `{ time = ... }`, which sets `steps` to 0. If it is absent, nothing changes.
void read_interval(const Entry& every, Constants& constants, Index& steps, double& time);

/// All but the arrays and the views.
OutputOptions read_output(const Entry& output, const std::string& name, Constants& constants);

}  // namespace halocline
