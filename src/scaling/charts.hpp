#pragma once

#include "draw/chart.hpp"
#include "scaling/analysis.hpp"

namespace halocline::scaling {

/// Logarithmic, with a tick at each count.
draw::Scale ranks_scale(const std::vector<double>& ranks, const std::string& title = "ranks");
/// Logarithmic, around all the points of the series.
draw::Scale ratio_scale(std::string title, const std::vector<draw::Series>& series);
/// From 0 to 100% or, where a point is higher, to that.
draw::Scale efficiency_scale(const std::vector<draw::Series>& series);

// These need a baseline.
draw::Chart speedup_chart(const Study& study, const Analysis& analysis);
draw::Chart efficiency_chart(const Study& study, const Analysis& analysis);
draw::Chart time_chart(const Study& study, const Analysis& analysis);
/// Nothing if the timings have no phases.
std::optional<draw::Chart> phase_chart(const Study& study, const Analysis& analysis);

}  // namespace halocline::scaling
