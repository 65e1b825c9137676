// A case's [time] and [output].
#pragma once

#include "case/case.hpp"
#include "case/constants.hpp"
#include "frontend/builder.hpp"

namespace halocline {

Precision read_precision(const Entry& entry, Precision unless_given);

/// Sets the case's steps and end, and the program's step size if that adapts.
void read_time(const Entry& time, ProgramBuilder& builder, Constants& constants, Case& problem);

/// A number of steps, or `{ time = ... }`, which sets `steps` to 0. If it is absent, nothing changes.
void read_interval(const Entry& every, Constants& constants, Index& steps, double& time);

/// All but what its files hold.
OutputOptions read_output(const Entry& output, const std::string& name, Constants& constants);

}  // namespace halocline
