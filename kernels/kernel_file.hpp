#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halocline {

/// A whole file: the skeleton headers with all that they include, then `body` in Halocline's namespace.
std::string kernel_file(const std::vector<std::string_view>& skeletons, const std::string& body);

}  // namespace halocline
