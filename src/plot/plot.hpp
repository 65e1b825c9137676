#pragma once

#include "plot/request.hpp"

namespace halocline::plot {

/// Writes the picture, and returns the number of its frames. Throws `InputError` or `RunError`.
Index write_picture(const Request& request);

}  // namespace halocline::plot
