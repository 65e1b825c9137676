#pragma once

#include <optional>
#include <string>

namespace halocline {

/// How a case differs from the one that a run began with. Comments, spacing and the order of keys do not
/// count.
struct CaseChanges {
  /// The first difference that would change a value or a column of the results, in words that name its key.
  std::optional<std::string> physics;
  bool stop_condition = false;
};

/// Both are the text of a case. Throws `InputError` if one is not TOML.
CaseChanges compare_cases(const std::string& before, const std::string& now);

}  // namespace halocline
