// The command line. Only this file sees CLI11.
#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "cli/flag_values.hpp"

namespace halocline::cli {
namespace {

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

/// An option whose text `parse(flag, text)` turns into `value`.
template <class Value, class Parse>
void add_parsed(CLI::App& app, const std::string& flag, Value& value, const Parse& parse,
                const std::string& type, const std::string& help) {
  app.add_option_function<std::string>(
         flag, [flag, &value, parse](const std::string& text) { value = parse(flag, text); }, help)
      ->type_name(type);
}

auto integers_from(Index least) {
  return
      [least](const std::string& flag, const std::string& text) { return parse_integers(flag, text, least); };
}

void add_device_flags(CLI::App& app, SolverOptions& solver) {
  solver.tile = parse_tile_request(environment("HALOCLINE_TILE").value_or(""));
  add_choice(app, "--backend", {"auto", "cuda", "cpu", "reference"},
             "Where to compute; by default a GPU if there is one",
             [&solver](int place) { solver.backend = static_cast<BackendKind>(place); });
  add_count(app, "--threads", solver.threads, 1024,
            "CPU threads for each rank; by default its share of the cores");
}

void add_raw_flags(CLI::App& app, RawFlags& raw) {
  const auto one_count = [](const std::string& flag, const std::string& text) {
    return parse_integers(flag, text, 0).at(0);
  };
  add_parsed(app, "--raw-shape", raw.shape, integers_from(1), "Z,Y,X", "The shape of a raw binary file");
  add_parsed(app, "--raw-dtype", raw.type, parse_type, "TYPE", "Its type, such as u8, u16be or f32");
  add_parsed(app, "--raw-offset", raw.offset, one_count, "BYTES", "The length of its header");
}

void add_method_flag(CLI::App& app, Method& method) {
  add_choice(app, "--method", {method_names.begin(), method_names.end()},
             "How a filter is computed; methods round differently",
             [&method](int place) { method = static_cast<Method>(place); });
}

void add_convolve_flags(CLI::App& app, ConvolveCommand& command) {
  app.add_option("in", command.input,
                 "FILE[:DATASET] in HDF5, netCDF-4, MATLAB v7.3, .npy, TIFF or raw binary")
      ->required();
  app.add_option("out", command.output, "FILE[:DATASET] in HDF5; the dataset is /data unless named")
      ->required();
  app.add_option("--kernel", command.kernel, "Convolve with this array, in any of those formats or as text")
      ->type_name("FILE[:DATASET]");
  add_parsed(app, "--gaussian", command.gaussian, parse_lengths, "S[,S..]",
             "Smooth with this sigma, in cells; lists are in array order");
  add_parsed(app, "--box", command.box, integers_from(1), "N[,N..]", "Take the mean over this many cells");
  app.add_flag("--laplace", command.laplace, "Sum the second differences");
  add_parsed(app, "--log", command.log, parse_lengths, "S[,S..]",
             "The Laplacian of a Gaussian of this sigma");
  app.add_option("--sobel", command.sobel,
                 "Sobel's derivative along x, y or z, or along an array axis such as 0 or -1")
      ->type_name("AXIS");
  app.add_flag("--correlate", command.correlates, "Do not reverse the kernel");
  add_choice(app, "--mode", {"wrap", "reflect", "mirror", "nearest", "constant"},
             "The values beyond the faces; by default reflect", [&command](int place) {
               command.mode = std::array{RuleKind::Periodic, RuleKind::Reflect, RuleKind::Mirror,
                                         RuleKind::Nearest, RuleKind::Constant}[place];
             });
  add_parsed(app, "--cval", command.cval, parse_real, "V", "The value for --mode constant (default 0)");
  add_parsed(app, "--origin", command.origin, integers_from(-(Index{1} << 40U)), "O[,O..]",
             "Shift the kernel or the box, as in SciPy");
  add_parsed(app, "--truncate", command.truncate, parse_real, "T",
             "Cut a Gaussian at this many sigmas (default 4)");
  add_parsed(app, "--dtype", command.type, parse_type, "TYPE",
             "The output's type; by default f32, or f64 where f32 cannot hold the input");
  add_choice(app, "--nan", {"propagate", "ignore"}, "Pass NaNs on, or leave them out and renormalise",
             [&command](int place) { command.ignores_nan = place == 1; });
  add_method_flag(app, command.method);
  add_parsed(app, "--memory", command.memory, parse_bytes, "SIZE",
             "The most memory for the ranks of a host, such as 2G; by default half of what is free");
  add_raw_flags(app, command.raw);
  add_device_flags(app, command.solver);
  app.add_flag("--overwrite", command.overwrite, "Replace the output file if it exists");
  app.add_flag("--quiet", command.quiet, "Print only warnings and errors");
}

void add_case_flags(CLI::App& app, CaseFlags& flags) {
  SolverOptions& solver = flags.solver;
  app.add_option("--set", flags.overrides, "Change a value of the case, such as time.steps=100")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->take_all();
  add_device_flags(app, solver);
  add_choice(app, "--transport", {"auto", "nccl", "mpi"},
             "How halos travel; by default NCCL if each rank has its own GPU",
             [&solver](int place) { solver.transport = static_cast<TransportKind>(place); });
  app.add_option_function<std::string>(
         "--split", [&solver](const std::string& text) { solver.split = parse_split(text); },
         "Parts on each axis; by default the cheapest")
      ->type_name("x=N,y=N");
  add_count(app, "--depth", solver.depth, 1 << 30, "The most steps in one pass over memory");
}

void add_run_flags(CLI::App& app, RunCommand& run) {
  app.add_option("case", run.path, "The case file")->required();
  app.add_option("-o,--output", run.directory,
                 "The directory for results; by default the case's name plus .out")
      ->type_name("DIR");
  add_case_flags(app, run.flags);
  CLI::Option* resume =
      app.add_flag("--resume", run.resume, "Go on from the newest sound checkpoint there, if there is one");
  app.add_flag("--overwrite", run.overwrite, "Replace earlier results in the directory")->excludes(resume);
  app.add_flag("--checksum", run.takes_checksum, "Put a checksum of the final fields in run.json");
  add_parsed(app, "--walltime", run.walltime, parse_seconds, "TIME",
             "Checkpoint and exit with 75 within this time, such as 1h; by default Slurm's");
  add_parsed(app, "--stall-timeout", run.flags.solver.stall_timeout, parse_seconds, "TIME",
             "End the job if a rank waits this long for the others (default 5m)");
  app.add_flag("--quiet", run.quiet, "Print only warnings and errors");
}

/// Keeps the options that `app` has so far as they are typed, for passing on to another command.
void keep_typed(CLI::App& app, Names& typed, const Names& except) {
  app.parse_complete_callback([options = app.get_options(), &typed, except] {
    for (const CLI::Option* option : options) {
      const std::string flag = option->get_name();
      if (!flag.starts_with("--") || contains(except, flag)) continue;
      for (const std::string& value : option->results()) {
        typed.push_back(flag);
        if (option->get_expected_max() > 0) typed.push_back(value);
      }
    }
  });
}

void add_submit_flags(CLI::App& app, SubmitCommand& submit) {
  add_run_flags(app, submit.run);
  keep_typed(app, submit.run_flags, {"--resume", "--overwrite"});
  JobRequest& job = submit.job;
  const auto slurm_time = [](const std::string& flag, const std::string& text) {
    // As in Slurm, a number alone is minutes, and D-H is days and hours.
    if (parse_integer(text).value_or(0) > 0) return parse_seconds(flag, text + "m");
    return parse_seconds(flag, text.find('-') != std::string::npos && text.find(':') == std::string::npos
                                   ? text + ":00"
                                   : text);
  };
  add_count(app, "--nodes", job.nodes, most_ranks, "The hosts to ask for");
  add_count(app, "--gpus-per-node", job.gpus_per_node, 64, "GPUs on each; every GPU gets a rank");
  add_count(app, "--ntasks", job.tasks, most_ranks,
            "Ranks in all; by default one for each GPU, or for each node");
  add_count(app, "--cpus-per-task", job.cpus_per_task, 1024, "Cores for each rank");
  add_parsed(app, "--time", job.seconds, slurm_time, "TIME", "The job's time limit, such as 4h or 04:00:00");
  app.add_option("--partition", job.partition, "Slurm's partition")->type_name("NAME");
  app.add_option("--account", job.account, "The account to charge")->type_name("NAME");
  app.add_flag("--requeue", job.requeues, "Queue the job again each time that it runs out of time");
  app.add_option("--profile", submit.profile,
                 "The site's modules and launcher; by default ~/.config/halocline/site.toml")
      ->type_name("FILE");
  app.add_flag("--dry-run", submit.dry_run, "Print the script, and queue nothing");
}

void add_scaling_flags(CLI::App& app, ScalingFlags& flags, const std::string& what) {
  CLI::Option* strong = app.add_flag_callback(
      "--strong", [&flags] { flags.kind = scaling::Kind::Strong; }, "The problem is fixed");
  app.add_flag_callback(
         "--weak", [&flags] { flags.kind = scaling::Kind::Weak; }, "The work for each rank is fixed")
      ->excludes(strong);
  app.add_option("-o,--output", flags.directory,
                 "The directory for " + what + "; by default NAME.strong or NAME.weak")
      ->type_name("DIR");
}

void add_scale_flags(CLI::App& app, ScaleCommand& scale) {
  add_case_flags(app, scale.flags);
  keep_typed(app, scale.run_flags, {"--threads"});
  app.add_option("case", scale.scaling.path, "The case file");
  add_scaling_flags(app, scale.scaling, "the study");
  add_parsed(app, "--ranks", scale.scaling.ranks, parse_rank_counts, "N,N..",
             "The rank counts, such as 1,2,4, 1-8, or 1..64 for doubling ones");
  add_count(app, "--repeats", scale.repeats, 1000, "Timed runs for each count (default 5)");
  add_choice(app, "--launcher", {"mpirun", "srun"}, "By default srun in a Slurm job, and otherwise mpirun",
             [&scale](int place) { scale.launcher = place == 0 ? "mpirun" : "srun"; });
  app.add_option_function<std::string>(
         "--launcher-flags", [&scale](const std::string& flags) { scale.launcher_flags = flags; },
         "In place of those for binding, or for PMIx")
      ->type_name("TEXT");
  app.add_flag("--with-output", scale.with_output, "Write and time the case's snapshots and checkpoints too");
  CLI::Option* resume =
      app.add_flag("--resume")->description("Go on with the study in the directory, which is the default");
  app.add_flag("--overwrite", scale.overwrite, "Replace the study in the directory")->excludes(resume);
  app.add_flag("--quiet", scale.quiet, "Print only warnings and errors");
}

void add_report_flags(CLI::App& app, ScaleReportCommand& report) {
  app.add_option("timings", report.scaling.path,
                 "A study's directory, or a CSV file with the columns ranks and seconds")
      ->required();
  add_scaling_flags(app, report.scaling, "the report");
  app.add_flag("--overwrite", report.overwrite, "Replace the report of other timings there");
}

void add_predict_flags(CLI::App& app, PredictCommand& predict) {
  app.add_option("case", predict.scaling.path, "The case file")->required();
  add_scaling_flags(app, predict.scaling, "the projection");
  predict.scaling.ranks = parse_rank_counts("", "1..4096");
  add_parsed(app, "--ranks", predict.scaling.ranks, parse_rank_counts, "N,N..",
             "The rank counts; by default 1..4096, doubling");
  add_parsed(app, "--rate", predict.rate, parse_positive, "R",
             "A rank's Gcell/s; by default the kernels are timed");
  add_parsed(app, "--latency", predict.latency, parse_seconds, "TIME",
             "The link's, such as 5us; by default measured, under mpirun");
  add_parsed(app, "--bandwidth", predict.bandwidth, parse_bandwidth, "RATE",
             "The link's, such as 25GB/s; by default measured, under mpirun");
  app.add_option("--measured", predict.measured, "A study to compare with")->type_name("DIR");
  add_case_flags(app, predict.flags);
}

/// What CLI11 cannot require, since `scale` also has subcommands.
void check_scale_command(const ScaleCommand& scale) {
  if (scale.scaling.path.empty())
    throw InputError("'scale' needs a case file, or 'report' or 'predict'; see 'halocline scale --help'");
  if (!scale.scaling.kind)
    throw InputError(
        "say whether the study is --strong (a fixed grid) or --weak (fixed cells for each rank)");
  if (scale.scaling.ranks.empty()) throw InputError("give the rank counts, as in --ranks 1,2,4");
}

/// Adds a subcommand whose flags fill a `Kind`, which becomes `chosen` if it is the one given.
template <class Kind>
CLI::App& add_command(CLI::App& app, Command& chosen, const std::string& name, const std::string& help,
                      void (*add_flags)(CLI::App&, Kind&)) {
  CLI::App& sub = *app.add_subcommand(name, help);
  const auto command = std::make_shared<Kind>();
  add_flags(sub, *command);
  sub.final_callback([&chosen, &sub, command] {
    if (sub.get_subcommands().empty()) chosen = *command;
  });
  return sub;
}

void add_commands(CLI::App& app, Command& chosen) {
  add_command<RunCommand>(app, chosen, "run", "Run a case and write its results", add_run_flags);
  add_command<SubmitCommand>(app, chosen, "submit", "Check a case, and queue it as a Slurm job",
                             add_submit_flags);
  CLI::App& scale = add_command<ScaleCommand>(
      app, chosen, "scale", "Measure strong or weak scaling, and fit Amdahl's law", add_scale_flags);
  scale.require_subcommand(0, 1);
  add_command<ScaleReportCommand>(scale, chosen, "report", "Fit and plot timings that exist",
                                  add_report_flags);
  add_command<PredictCommand>(scale, chosen, "predict", "Project to more ranks than there are",
                              add_predict_flags);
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
  add_command<ConvolveCommand>(app, chosen, "convolve", "Filter an array of any size, as scipy.ndimage would",
                               add_convolve_flags);
  add_command<InfoCommand>(app, chosen, "info", "Describe this machine, or a file of arrays",
                           [](CLI::App& sub, InfoCommand& info) {
                             sub.add_option("file", info.path, "FILE[:DATASET]");
                             add_raw_flags(sub, info.raw);
                           });
  add_command<DiffCommand>(
      app, chosen, "diff", "Compare two snapshots; the status is 1 if they differ",
      [](CLI::App& sub, DiffCommand& diff) {
        sub.add_option("a", diff.first, "FILE[:DATASET], or a finished run's directory")->required();
        sub.add_option("b", diff.second, "Another")->required();
        sub.add_option("--tolerance", diff.tolerance,
                       "Allow this absolute difference; by default bits are compared")
            ->check(CLI::NonNegativeNumber);
        add_raw_flags(sub, diff.raw);
      });
  add_command<BenchCommand>(
      app, chosen, "bench", "Time cases beside the memory roofline", [](CLI::App& sub, BenchCommand& bench) {
        sub.add_option("cases", bench.cases,
                       "Standard cases by name, or case files; by default all standard cases")
            ->take_all();
        sub.add_option("--seconds", bench.seconds,
                       "Shorten each of the three repeats to about this long (default 2)")
            ->check(CLI::PositiveNumber);
        sub.add_flag("--tune", bench.tunes,
                     "Search for the fastest depth and tile, and keep them for later runs");
        add_method_flag(sub, bench.method);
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
  const CLI::App* command = app.get_subcommand(first);
  if (!command->get_subcommands().empty()) command = command->get_subcommands()[0];
  for (const CLI::Option* option : command->get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& argument : arguments) {
    const std::string flag = split(argument, '=')[0];
    if (!flag.starts_with("--") || flag == "--" || contains(flags, flag)) continue;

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
  if (const auto* scale = std::get_if<ScaleCommand>(&chosen)) check_scale_command(*scale);
  return chosen;
}

}  // namespace halocline::cli
