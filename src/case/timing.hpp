// A case's [time] and [output].
#pragma once

#include "case/constants.hpp"
#include "frontend/builder.hpp"

namespace halocline {

Precision read_precision(const Entry& entry, Precision unless_given);

/// Sets the case's steps and end, and the program's step size if that adapts.
void read_time(const Entry& time, ProgramBuilder& builder, Constants& constants, Case& problem);

OutputOptions read_output(const Entry& output, const std::string& name, Precision precision,
                          Constants& constants);

}  // namespace halocline
