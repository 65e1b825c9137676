#pragma once

#include "core/slab.hpp"
#include "halocline/filter_spec.hpp"
#include "support/text.hpp"

namespace halocline {

/// The filters that `bench` times by default.
const Names& standard_filters();

/// One of those, or the like of another size, such as "conv5x9", "median7x7" or "gaussian3d-4" for a sigma.
std::optional<FilterSpec> filter_named(const std::string& name);

/// The array that it is timed on.
Shape bench_shape(const FilterSpec& spec, bool on_gpu);

}  // namespace halocline
