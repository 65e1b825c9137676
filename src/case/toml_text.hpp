// Between a case's text and the tables of toml++, which only this layer sees. Mistakes are `InputError`s.
#pragma once

#include <toml++/toml.h>

#include "case/case.hpp"
#include "case/entry.hpp"

namespace halocline {

inline constexpr int longest_dotted_key = 32;

/// Without a byte-order mark or carriage returns.
std::string plain_text(const GivenCase& source);

/// toml++ limits nested values but not dotted keys, which would overflow the stack.
void check_key_depth(const std::string& file, std::string_view text);

toml::table parse_file(const CaseText& source);

/// toml++ sorts keys by name. What overrides add has no place in the file, and goes last.
std::vector<const toml::key*> keys_in_order(const toml::table& table);

std::string to_toml(const toml::table& table);
/// The same with each section's keys in their order, since that of the diagnostics has a meaning.
std::string to_ordered_toml(const toml::table& root);

}  // namespace halocline
