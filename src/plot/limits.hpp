#pragma once

#include <map>

#include "plot/panel.hpp"

namespace halocline::plot {

/// Calls its argument with each panel of each frame.
using EachPanel = std::function<void(const std::function<void(const Panel&)>&)>;

/// By the quantity, so that it has one scale in all frames.
using LimitsByQuantity = std::map<std::string, Limits>;

/// It goes through the panels once, or a few times for percentiles, and keeps none of their values.
LimitsByQuantity find_limits(const EachPanel& each_panel, const Request& request);

}  // namespace halocline::plot
