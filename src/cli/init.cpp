#include <fmt/format.h>

#include "cli/commands.hpp"
#include "support/process.hpp"

namespace halocline::cli {
namespace {

std::string_view example_text(const std::string& name) {
  return embedded_cases().at("examples/" + name + ".toml");
}

/// The first clause of its opening comment.
std::string_view summary_of(std::string_view text) {
  text = text.substr(2, text.find('\n') - 2);
  return text.substr(0, std::min(text.find(". "), text.find_last_not_of('.') + 1));
}

void write_example(const InitCommand& command, const Console& console) {
  const Names names = embedded_names("examples");
  std::string name = command.example;
  if (name.ends_with(".toml")) name = fs::path(name).stem().string();
  if (!contains(names, name))
    throw InputError(fmt::format("there is no example '{}'{}", name, suggestion(name, names)));
  fs::path path = command.output.empty() ? name + ".toml" : command.output;
  std::error_code ignored;
  if (fs::is_directory(path, ignored) && !command.output.empty()) path /= name + ".toml";
  if (fs::exists(fs::symlink_status(path, ignored)) && !command.overwrite &&
      read_file(path) != example_text(name))
    throw InputError(fmt::format(
        "{} exists already; name another file with -o, or replace it with --overwrite", path.string()));
  write_file(path, example_text(name));
  console.line(
      fmt::format("wrote {}; run it with: halocline run {}", path.string(), shell_word(path.string())));
}

}  // namespace

Names embedded_names(std::string_view folder) {
  Names names;
  for (const auto& [file, text] : embedded_cases()) {
    if (fs::path(file).parent_path() == folder) names.push_back(fs::path(file).stem().string());
  }
  return names;
}

ExitStatus execute(const InitCommand& command, const Console& console) {
  if (!command.example.empty()) {
    console.communicator.on_root([&] { write_example(command, console); });
    return ExitStatus::Done;
  }
  for (const std::string& name : embedded_names("examples"))
    console.line(fmt::format("{:<15} {}", name, summary_of(example_text(name))));
  console.line("\n'halocline init NAME' writes NAME.toml");
  return ExitStatus::Done;
}

}  // namespace halocline::cli
