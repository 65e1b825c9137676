// The command line. Only this file sees CLI11.
#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

namespace halocline::cli {
namespace {

constexpr int most_ranks = 1 << 20;

Offset parse_split(const std::string& text) {
  Offset parts;
  for (const std::string& item : split(text, ',')) {
    const Names sides = split(item, '=');
    const auto axis = std::ranges::find(axis_names, sides[0]) - axis_names.begin();
    const Index count = sides.size() == 2 ? parse_integer(sides[1]).value_or(0) : 0;
    if (axis == max_axes || count < 1 || count > most_ranks || parts[axis] != 0) {
      throw InputError(
          fmt::format("--split: cannot use '{}'; expected the parts on each axis, such as x=2,y=2", item));
    }
    parts[axis] = count;
  }
  return parts;
}

/// An option that takes one of a few words, and is given that word's place among them.
void add_choice(CLI::App& app, const std::string& flag, const Names& words, const std::string& help,
                const std::function<void(int)>& choose) {
  const auto parse = [=](const std::string& word) {
    if (!contains(words, word)) {
      throw InputError(
          fmt::format("{} is one of {}, not '{}'{}", flag, joined(words), word, suggestion(word, words)));
    }
    choose(static_cast<int>(std::ranges::find(words, word) - words.begin()));
  };
  app.add_option_function<std::string>(flag, parse, help)->type_name(joined(words, "|"));
}

void add_count(CLI::App& app, const std::string& flag, int& value, int most, const std::string& help) {
  const auto parse = [flag, most, &value](const std::string& text) {
    const Index count = parse_integer(text).value_or(0);
    if (count < 1 || count > most) {
      throw InputError(fmt::format("{} is a whole number from 1 to {}, not '{}'", flag, most, text));
    }
    value = static_cast<int>(count);
  };
  app.add_option_function<std::string>(flag, parse, help)->type_name("N");
}

void add_case_flags(CLI::App& app, CaseFlags& flags) {
  SolverOptions& solver = flags.solver;
  solver.tile = parse_tile_request(environment("HALOCLINE_TILE").value_or(""));
  app.add_option("--set", flags.overrides, "Change a value of the case, such as time.steps=100")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->take_all();
  add_choice(app, "--backend", {"auto", "cuda", "cpu", "reference"},
             "Where to compute; by default a GPU if there is one",
             [&solver](int place) { solver.backend = static_cast<BackendKind>(place); });
  add_choice(app, "--transport", {"auto", "nccl", "mpi"},
             "How halos travel; by default NCCL if each rank has its own GPU",
             [&solver](int place) { solver.transport = static_cast<TransportKind>(place); });
  app.add_option_function<std::string>(
         "--split", [&solver](const std::string& text) { solver.split = parse_split(text); },
         "Parts on each axis; by default the cheapest")
      ->type_name("x=N,y=N");
  add_count(app, "--depth", solver.depth, 1 << 30, "The most steps in one pass over memory");
  add_count(app, "--threads", solver.threads, 1024,
            "CPU threads for each rank; by default its share of the cores");
}

/// Adds a subcommand whose flags fill a `Kind`, which becomes `chosen` if it is the one given.
template <class Kind>
void add_command(CLI::App& app, Command& chosen, const std::string& name, const std::string& help,
                 void (*add_flags)(CLI::App&, Kind&)) {
  CLI::App& sub = *app.add_subcommand(name, help);
  const auto command = std::make_shared<Kind>();
  add_flags(sub, *command);
  sub.callback([&chosen, command] { chosen = *command; });
}

void add_commands(CLI::App& app, Command& chosen) {
  add_command<RunCommand>(
      app, chosen, "run", "Run a case and write its results", [](CLI::App& sub, RunCommand& run) {
        sub.add_option("case", run.path, "The case file")->required();
        sub.add_option("-o,--output", run.directory,
                       "The directory for results; by default the case's name plus .out")
            ->type_name("DIR");
        add_case_flags(sub, run.flags);
        sub.add_flag("--overwrite", run.overwrite, "Replace earlier results in the directory");
        sub.add_flag("--quiet", run.quiet, "Print only warnings and errors");
      });
  add_command<CheckCommand>(app, chosen, "check", "Validate a case and show how it would run",
                            [](CLI::App& sub, CheckCommand& check) {
                              const Names forms{"ir", "cuda", "cpp"};
                              sub.add_option("case", check.path, "The case file")->required();
                              add_count(sub, "--ranks", check.ranks, most_ranks, "Plan for this many ranks");
                              add_choice(sub, "--emit", forms,
                                         "Print the program or its generated code instead",
                                         [&check, forms](int place) { check.emit = forms[place]; });
                              sub.add_flag("--compile", check.compile, "Compile the kernels into the cache");
                              add_case_flags(sub, check.flags);
                            });
  add_command<InfoCommand>(
      app, chosen, "info", "Describe this machine, or an HDF5 file",
      [](CLI::App& sub, InfoCommand& info) { sub.add_option("file", info.path, "An HDF5 file"); });
  add_command<DiffCommand>(
      app, chosen, "diff", "Compare two snapshots; the status is 1 if they differ",
      [](CLI::App& sub, DiffCommand& diff) {
        sub.add_option("a", diff.first, "An HDF5 file, or a finished run's directory")->required();
        sub.add_option("b", diff.second, "Another")->required();
        sub.add_option("--tolerance", diff.tolerance,
                       "Allow this absolute difference; by default bits are compared")
            ->check(CLI::NonNegativeNumber);
      });
  add_command<BenchCommand>(
      app, chosen, "bench", "Time cases beside the memory roofline", [](CLI::App& sub, BenchCommand& bench) {
        sub.add_option("cases", bench.cases,
                       "Standard cases by name, or case files; by default all standard cases")
            ->take_all();
        sub.add_option("--seconds", bench.seconds,
                       "Shorten each of the three repeats to about this long (default 2)")
            ->check(CLI::PositiveNumber);
        add_case_flags(sub, bench.flags);
      });
}

/// CLI11 refuses what it does not know, but offers nothing in its place.
void explain_unknown_word(CLI::App& app, const Names& arguments) {
  Names commands;
  for (const CLI::App* sub : app.get_subcommands({})) commands.push_back(sub->get_name());
  const std::string& first = arguments[0];
  if (!contains(commands, first)) {
    const std::string advice = first.ends_with(".toml") ? fmt::format("; did you mean 'run {}'?", first)
                                                        : suggestion(first, commands);
    throw InputError(fmt::format("unknown command '{}'{}", first, advice));
  }
  Names flags;
  for (const CLI::Option* option : app.get_subcommand(first)->get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& argument : arguments) {
    const std::string flag = split(argument, '=')[0];
    if (!flag.starts_with("--") || flag == "--" || contains(flags, flag)) continue;
    if (first == "run" && (flag == "--resume" || flag == "--walltime"))
      throw InputError(flag + " is not available in this version");
    throw InputError(fmt::format("'{}' has no flag {}{}", first, flag, suggestion(flag, flags)));
  }
}

}  // namespace

Command parse_arguments(const Names& arguments) {
  CLI::App app("Halocline runs stencils from case files, on CPUs and GPUs and on any number of MPI ranks.",
               "halocline");
  app.set_version_flag("--version", "halocline " HALOCLINE_VERSION);
  app.require_subcommand(1);
  app.option_defaults()->take_last();
  Command chosen;
  add_commands(app, chosen);
  if (arguments.empty()) throw InputError("no command was given\n\n" + app.help());
  try {
    app.parse(Names(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForVersion& version) {
    return PrintCommand{std::string(version.what()) + "\n"};
  } catch (const CLI::Success&) {
    return PrintCommand{app.help()};
  } catch (const CLI::ParseError& error) {
    explain_unknown_word(app, arguments);
    throw InputError(fmt::format("{}; see 'halocline {} --help'", error.what(), arguments[0]));
  }
  return chosen;
}

}  // namespace halocline::cli
