#pragma once

#include "scaling/study.hpp"

namespace halocline::scaling {

/// From what Slurm's sacct prints, in columns or with `--parsable`. Nothing if the text is not such a table.
/// Throws `InputError`.
std::optional<Study> parse_sacct(std::string_view bytes, const fs::path& file, Kind kind);

}  // namespace halocline::scaling
