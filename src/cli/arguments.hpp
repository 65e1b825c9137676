#pragma once

#include <variant>

#include "cli/commands.hpp"

namespace halocline::cli {

/// The answer to `--help`, `--version` or `completion`.
struct PrintCommand {
  std::string text;
};

using Command = std::variant<PrintCommand, RunCommand, SubmitCommand, ScaleCommand, ScaleReportCommand,
                             PredictCommand, CheckCommand, ConvolveCommand, InitCommand, PlotCommand,
                             InfoCommand, DiffCommand, BenchCommand>;

/// `arguments` are those after the program's name. Throws `InputError`.
Command parse_arguments(const Names& arguments);

}  // namespace halocline::cli
