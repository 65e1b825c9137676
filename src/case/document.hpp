#pragma once

#include "case/case.hpp"
#include "case/entry.hpp"

namespace halocline {

/// A case file as a tree of entries, with its overrides and included files.
struct Document {
  Entry root;
  /// The file's text, or the TOML that overrides and included files made of it.
  std::string text;
  /// The keys that overrides added.
  Names added_keys;
  std::vector<fs::path> included;
  /// Expansion notes these: the parameters that are no lists, and the items of fields and derived values.
  Names plain_parameters;
  std::map<std::string, Names> components;
};

/// Throws `InputError`.
Document parse_document(const GivenCase& source);

}  // namespace halocline
