#pragma once

#include <map>
#include <string_view>

namespace halocline {

/// The headers that generated kernels include, by the name they are included under. CMake embeds them.
const std::map<std::string_view, std::string_view>& embedded_headers();

}  // namespace halocline
