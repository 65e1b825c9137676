// A source's `traces`: a series in time for each of its points.
#pragma once

#include "case/case_files.hpp"
#include "case/constants.hpp"
#include "frontend/builder.hpp"

namespace halocline {

bool has_traces(const Entry& sources);

/// Adds the source's table, as `ProgramBuilder::scale_source` takes it. A cell's trace is the
/// mean of those of the points around it, by their weights.
void add_trace_table(const Entry& source, const Surroundings& points, ProgramBuilder& builder,
                     Constants& constants, CaseFiles& files);

/// Once the step has ended.
void apply_traces(const Entry& sources, ProgramBuilder& builder);

}  // namespace halocline
