#pragma once

#include <CLI/CLI.hpp>

#include "cli/arguments.hpp"
#include "cli/flag_values.hpp"

namespace halocline::cli {

// The kinds of flag, and the groups that several commands share.

/// The place of `word` among those that `flag` takes. Throws `InputError`.
int place_among(const std::string& flag, const Names& words, const std::string& word);
/// An option that takes one of a few words, and is given that word's place among them.
void add_choice(CLI::App& app, const std::string& flag, const Names& words, const std::string& help,
                const std::function<void(int)>& choose);
void add_count(CLI::App& app, const std::string& flag, int& value, int most, const std::string& help);

/// An option whose text `parse(flag, text)` turns into `value`.
template <class Value, class Parse>
void add_parsed(CLI::App& app, const std::string& flag, Value& value, const Parse& parse,
                const std::string& type, const std::string& help) {
  app.add_option_function<std::string>(
         flag, [flag, &value, parse](const std::string& text) { value = parse(flag, text); }, help)
      ->type_name(type);
}

inline auto integers_from(Index least) {
  return
      [least](const std::string& flag, const std::string& text) { return parse_integers(flag, text, least); };
}

void add_device_flags(CLI::App& app, SolverOptions& solver);
void add_transport_flag(CLI::App& app, SolverOptions& solver);
void add_stall_flag(CLI::App& app, double& seconds);
void add_case_flags(CLI::App& app, CaseFlags& flags);
void add_raw_flags(CLI::App& app, RawFlags& raw);
void add_method_flag(CLI::App& app, Method& method);
/// Those of `convolve` that describe its chain of filters.
void add_filter_flags(CLI::App& app, std::vector<FilterFlags>& filters);
void add_job_flags(CLI::App& app, JobRequest& job);

/// Each value that has been parsed, with its option, in the order typed. A flag's is true or false.
std::vector<std::pair<const CLI::Option*, std::string>> as_typed(const CLI::App& app);
/// Keeps the options that `app` has so far as they are typed, for passing on to another command.
void keep_typed(CLI::App& app, Names& typed, const Names& except);

/// Each command with its flags and examples. The one that is given fills `chosen`.
void add_commands(CLI::App& app, Command& chosen);

/// The script that completes the commands and flags of `app` in this shell.
std::string completion_script(const CLI::App& app, std::string_view shell);

}  // namespace halocline::cli
