// Checks of a case's outline, before any of its values is read.
#pragma once

#include "case/document.hpp"

namespace halocline {

/// Refuses unknown keys, too many entries, and names that clash.
void check_sections(const Entry& root);

/// Refuses a parameter that `--set` has added and nothing uses. A misspelt one would otherwise change
/// nothing, and say nothing.
void check_added_parameters(const Document& document);

}  // namespace halocline
