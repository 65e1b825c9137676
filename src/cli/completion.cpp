// Shell completion, made from the commands' own definitions.
#include <fmt/format.h>

#include "cli/flags.hpp"

namespace halocline::cli {
namespace {

/// The words that an option takes, if it is a choice.
std::string choices_of(const CLI::Option& option) {
  const Names words = split(option.get_type_name(), '|');
  return words.size() > 1 ? joined(words, " ") : "";
}

Names spellings_of(const CLI::Option& option) {
  Names flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

/// Branches of a `case` on "COMMAND:PREVIOUS WORD", with the innermost commands first.
std::string bash_branches(const CLI::App& command, const std::string& path) {
  std::string text;
  Names words;
  Names flags;
  for (const CLI::App* sub : command.get_subcommands({})) {
    words.push_back(sub->get_name());
    text += bash_branches(*sub, path + "/" + sub->get_name());
  }
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) words.push_back(choices_of(*option));
    for (const std::string& flag : spellings_of(*option)) {
      flags.push_back(flag);
      if (option->get_expected_max() > 0)
        text += fmt::format("    {}:{}) words='{}' ;;\n", path, flag, choices_of(*option));
    }
  }
  return text +
         fmt::format("    {}:*) words='{}' flags='{}' ;;\n", path, joined(words, " "), joined(flags, " "));
}

std::string bash_script(const CLI::App& app) {
  Names paths;
  for (const CLI::App* sub : app.get_subcommands({})) {
    paths.push_back("/" + sub->get_name());
    for (const CLI::App* inner : sub->get_subcommands({}))
      paths.push_back("/" + sub->get_name() + "/" + inner->get_name());
  }
  return fmt::format(R"(# shellcheck shell=bash disable=SC2207
_halocline() {{
  local command='' words='' flags='' word k
  for ((k = 1; k < COMP_CWORD; ++k)); do
    case $command/${{COMP_WORDS[k]}} in {}) command=$command/${{COMP_WORDS[k]}} ;; esac
  done
  case $command:${{COMP_WORDS[COMP_CWORD - 1]}} in
{}  esac
  word=${{COMP_WORDS[COMP_CWORD]}}
  [[ $word == -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _halocline halocline
)",
                     joined(paths, " | "), bash_branches(app, ""));
}

std::string fish_text(const std::string& text) { return "'" + joined(split(text, '\''), "\\'") + "'"; }

std::string fish_lines(const CLI::App& command) {
  Names subs;
  std::string text;
  for (const CLI::App* sub : command.get_subcommands({})) subs.push_back(sub->get_name());
  const bool is_top = command.get_parent() == nullptr;
  std::string when = is_top ? "__fish_use_subcommand" : "__fish_seen_subcommand_from " + command.get_name();
  if (!is_top && !subs.empty()) when += "; and not __fish_seen_subcommand_from " + joined(subs, " ");
  const auto add = [&](const std::string& what, const std::string& help) {
    text += fmt::format("complete -c halocline -n '{}'{} -d {}\n", when, what, fish_text(help));
  };
  for (const CLI::App* sub : command.get_subcommands({})) {
    add(fmt::format("{} -a {}", is_top ? " -f" : "", sub->get_name()), sub->get_description());
    text += fish_lines(*sub);
  }
  for (const CLI::Option* option : command.get_options()) {
    std::string what;
    for (const std::string& name : option->get_snames()) what += " -s " + name;
    for (const std::string& name : option->get_lnames()) what += " -l " + name;
    if (!what.empty() && option->get_expected_max() > 0) what += " -r";
    if (const std::string choices = choices_of(*option); !choices.empty())
      what += " -f -a " + fish_text(choices);
    if (!what.empty()) add(what, option->get_description());
  }
  return text;
}

}  // namespace

std::string completion_script(const CLI::App& app, std::string_view shell) {
  if (shell == "fish") return fish_lines(app);
  const std::string emulation =
      "autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n";
  return (shell == "zsh" ? emulation : "") + bash_script(app);
}

}  // namespace halocline::cli
