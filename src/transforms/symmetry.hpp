#pragma once

#include "ir/program.hpp"

namespace halocline {

/// Whether the stages, which read and make only these fields, may be computed beyond the grid's faces as they
/// are within. That is so on an axis that wraps. It is also so where all the fields are plain mirror images
/// beyond a face, and no stage gives other bits when its reads are mirrored.
bool keeps_images(const Graph& graph, const Program& program, const std::vector<FieldId>& fields,
                  const std::vector<const Stage*>& stages);

}  // namespace halocline
