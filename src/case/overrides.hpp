#pragma once

#include <toml++/toml.h>

#include "support/text.hpp"

namespace halocline {

/// Applies each `dotted.key=VALUE` of `--set`, and returns the keys that are new. Throws `InputError`.
Names apply_overrides(toml::table& root, const Names& overrides);

}  // namespace halocline
