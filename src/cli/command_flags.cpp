// What each command takes, and what its --help says.
#include <fmt/format.h>

#include "cli/flags.hpp"
#include "transforms/pipeline.hpp"

namespace halocline::cli {
namespace {

void add_path(CLI::App& app, const std::string& flag, fs::path& path, const std::string& type,
              const std::string& help) {
  add_parsed(
      app, flag, path, [](const std::string& /*flag*/, const std::string& text) { return text; }, type, help);
}

void add_run_flags(CLI::App& app, RunCommand& run) {
  app.add_option("case", run.path, "The case file")->required();
  add_path(app, "-o,--output", run.options.directory, "DIR",
           "The directory for results; by default the case's name plus .out");
  add_case_flags(app, run.flags);
  CLI::Option* resume = app.add_flag("--resume", run.options.resume,
                                     "Go on from the newest sound checkpoint there, if there is one");
  app.add_flag("--overwrite", run.options.overwrite, "Replace earlier results in the directory")
      ->excludes(resume);
  app.add_flag("--checksum", run.options.checksum, "Put a checksum of the final fields in run.json");
  add_parsed(app, "--walltime", run.options.walltime, parse_seconds, "TIME",
             "Checkpoint and exit with 75 within this time, such as 1h; by default Slurm's");
  add_stall_flag(app, run.options.stall_timeout);
  app.add_flag("--quiet", run.quiet, "Print only warnings and errors");
}

void add_convolve_flags(CLI::App& app, ConvolveCommand& command) {
  app.add_option(
         "in", command.input,
         "FILE[:DATASET] in HDF5, netCDF, MATLAB v7.3, .npy, TIFF or raw binary, or a folder of slices")
      ->required();
  app.add_option("out", command.output,
                 "FILE[:DATASET] in HDF5, FILE.tif, FILE.ome.tif, or FOLDER/ for slices")
      ->required();
  add_filter_flags(app, command.filters);
  add_parsed(app, "--dtype", command.type, parse_type, "TYPE",
             "The output's type; by default f32, f64 where f32 cannot hold the input, or u8 for a mask");
  add_parsed(app, "--memory", command.memory, parse_bytes, "SIZE",
             "The most memory for the ranks of a host, such as 2G; by default half of what is free");
  add_raw_flags(app, command.raw);
  add_device_flags(app, command.solver);
  app.add_flag_callback(
      "--compress", [&command] { command.compression = std::max(command.compression, 1); },
      "Compress HDF5 output with gzip");
  add_count(app, "--compress-level", command.compression, 9, "The same at a level from 1, the default, to 9");
  app.add_flag("--overwrite", command.overwrite, "Replace the output if it exists");
  app.add_flag("--quiet", command.quiet, "Print only warnings and errors");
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

void add_profile_flag(CLI::App& app, std::string& profile) {
  app.add_option("--profile", profile,
                 "The site's modules and launcher; by default ~/.config/halocline/site.toml")
      ->type_name("FILE");
}

void add_study_flags(CLI::App& app, ScaleCommand& scale) {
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

void add_scale_flags(CLI::App& app, ScaleCommand& scale) {
  add_study_flags(app, scale);
  add_profile_flag(app, scale.profile);
}

void set_examples(CLI::App& app, const Names& examples) {
  app.footer("Examples:\n  " + joined(examples, "\n  "));
}

void add_submit_flags(CLI::App& app, SubmitCommand& submit) {
  const auto add_own_flags = [&submit](CLI::App& to) {
    keep_typed(to, submit.passed_flags, {"--resume", "--overwrite"});
    add_job_flags(to, submit.job);
    add_profile_flag(to, submit.profile);
    to.add_flag("--dry-run", submit.dry_run, "Print the script, and queue nothing");
  };
  add_run_flags(app, submit.run);
  app.get_option("case")->required(false);
  const std::vector<CLI::Option*> of_run = app.get_options();
  add_own_flags(app);
  app.require_subcommand(0, 1);
  const auto add_work = [&](JobCommand::Kind kind, const std::string& name,
                            const std::string& help) -> CLI::App& {
    return *app.add_subcommand(name, help)->final_callback([&submit, kind, name, of_run] {
      submit.kind = kind;
      for (const CLI::Option* option : of_run) {
        if (option->count() > 0)
          throw InputError(fmt::format("give {} after 'submit {}'", option->get_name(), name));
      }
    });
  };
  CLI::App& convolve = add_work(JobCommand::Kind::Convolve, "convolve", "Queue a filter");
  add_convolve_flags(convolve, submit.convolve);
  add_own_flags(convolve);
  set_examples(convolve,
               {"halocline submit convolve scan.tif soft.h5 --gaussian 2 --gpus-per-node 4 --time 30m"});
  CLI::App& scale = add_work(JobCommand::Kind::Study, "scale", "Queue a scaling study");
  add_study_flags(scale, submit.scale);
  add_own_flags(scale);
  set_examples(scale, {"halocline submit scale heat.toml --weak --ranks 1..16 --gpus-per-node 4 --time 1h"});
}

void add_report_flags(CLI::App& app, ScaleReportCommand& report) {
  app.add_option("timings", report.scaling.path,
                 "A study's directory, or a CSV file with the columns ranks and seconds")
      ->required();
  add_scaling_flags(app, report.scaling, "the report");
  app.add_flag("--overwrite", report.overwrite, "Replace the report of other timings there");
}

void add_node_flags(CLI::App& app, NodeFlags& nodes) {
  Names names;
  for (const KnownGpu& gpu : known_gpus()) names.emplace_back(gpu.name);
  add_choice(app, "--device", names, "Assume this GPU, by its published figures",
             [&nodes](int place) { nodes.device = &known_gpus()[place]; });
  app.get_option("--device")->transform([](std::string name) {
    for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    return name;
  });
  add_count(app, "--gpus-per-node", nodes.gpus_per_node, 1024,
            "The GPUs in a node, with a rank for each (default 4)");
  add_count(app, "--ranks-per-node", nodes.ranks_per_node, most_ranks,
            "The same for CPUs; by default as many as fit here");
  app.get_option("--ranks-per-node")->excludes("--gpus-per-node");
}

void add_predict_flags(CLI::App& app, PredictCommand& predict) {
  app.add_option("case", predict.scaling.path, "The case file")->required();
  add_scaling_flags(app, predict.scaling, "the projection");
  predict.scaling.ranks = parse_rank_counts("", "1..4096");
  add_parsed(app, "--ranks", predict.scaling.ranks, parse_rank_counts, "N,N..",
             "The rank counts; by default 1..4096, doubling");
  add_parsed(app, "--rate", predict.rate, parse_positive, "R",
             "A rank's Gcell/s; by default the kernels are timed");
  add_node_flags(app, predict.nodes);
  add_parsed(app, "--latency", predict.between_nodes.latency, parse_seconds, "TIME",
             "Between nodes, such as 5us; by default measured under mpirun, or assumed");
  add_parsed(app, "--bandwidth", predict.between_nodes.bandwidth, parse_bandwidth, "RATE",
             "A rank's between nodes, such as 25GB/s; by default likewise");
  add_parsed(app, "--node-latency", predict.within_node.latency, parse_seconds, "TIME",
             "The same within a node");
  add_parsed(app, "--node-bandwidth", predict.within_node.bandwidth, parse_bandwidth, "RATE",
             "The same within a node");
  app.add_option("--measured", predict.measured, "A study to compare with")->type_name("DIR");
  add_case_flags(app, predict.flags);
}

void add_check_flags(CLI::App& app, CheckCommand& check) {
  const Names forms{"ir", "cuda", "cpp", "work"};
  app.add_option("case", check.path, "The case file")->required();
  add_count(app, "--ranks", check.ranks, most_ranks, "Plan for this many ranks");
  add_node_flags(app, check.nodes);
  add_choice(app, "--emit", forms, "Print the program, its generated code or its counted work instead",
             [&check, forms](int place) { check.emit = forms[place]; });
  Names points = transform_names();
  points.emplace_back("each");
  add_choice(app, "--after", points, "With --emit ir: the program as this step of the compiler leaves it",
             [&check, points](int place) { check.after = points[place]; });
  app.add_flag("--compile", check.compile, "Compile the kernels into the cache");
  add_case_flags(app, check.flags);
}

void add_init_flags(CLI::App& app, InitCommand& init) {
  app.add_option("example", init.example, "Without one, they are listed")
      ->type_name(joined(embedded_names("examples"), "|"));
  app.add_option("-o,--output", init.output, "By default EXAMPLE.toml")->type_name("FILE");
  app.add_flag("--overwrite", init.overwrite, "Replace the file if it exists");
}

void add_plot_flags(CLI::App& app, PlotCommand& command) {
  plot::Request& request = command.request;
  app.add_option("input", command.input, "A run's directory, FILE[:DATASET], probes.h5 or diagnostics.csv")
      ->required();
  add_path(app, "-o,--output", request.output, "FILE",
           "A .png or .svg, or a .gif of all snapshots; by default the input's name with .png");
  app.add_option("--field", request.fields, "The arrays, probes or columns to draw; by default all")
      ->type_name("NAME[,NAME..]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  add_parsed(app, "--slice", request.slices, parse_slices, "z=AT[,ic=N]",
             "Cut at a coordinate, or at an index; by default halfway along z");
  add_parsed(app, "--step", request.step, parse_index, "N", "The snapshot to draw; by default the last");
  add_parsed(app, "--points", request.points, integers_from(0), "N[,N..]",
             "A probe's points, from 0; by default up to seven");
  app.add_flag("--gather", request.is_gather, "Draw probes as a shot gather: position across, and time down");
  add_parsed(app, "--range", request.range, parse_range, "LO,HI", "The ends of the values' scale");
  add_parsed(app, "--percentile", request.percentiles, parse_percentiles, "[LO,]HI",
             "Those ends as percentiles over all frames; one number is of the absolute values");
  app.add_flag("--log", request.is_logarithmic, "Make that scale logarithmic");
  app.add_flag("--grey,--gray", request.is_grey, "Draw images from black to white");
  add_choice(app, "--vertical", {"up", "down"}, "Where the vertical axis points, such as down for a depth",
             [&request](int place) { request.vertical = static_cast<plot::Direction>(place); });
  add_choice(app, "--shrink", {"mean", "skip"},
             "Average the cells of a large field (default), or read only some",
             [&request](int place) { request.shrink = static_cast<plot::Shrink>(place); });
  add_parsed(app, "--fps", request.frames_per_second, parse_positive, "N",
             "An animation's frames a second (default 10)");
  add_raw_flags(app, command.raw);
  app.add_flag("--overwrite", request.overwrite, "Replace a file that Halocline did not draw");
  app.add_flag("--quiet", command.quiet, "Print only warnings and errors");
}

void add_info_flags(CLI::App& app, InfoCommand& info) {
  app.add_option("file", info.path, "FILE[:DATASET]");
  add_raw_flags(app, info.raw);
  add_device_flags(app, info.flags.solver);
  add_transport_flag(app, info.flags.solver);
  add_stall_flag(app, info.flags.solver.stall_timeout = 60);
}

void add_diff_flags(CLI::App& app, DiffCommand& diff) {
  app.add_option("a", diff.first, "FILE[:DATASET], or a finished run's directory")->required();
  app.add_option("b", diff.second, "Another")->required();
  app.add_option("--tolerance", diff.tolerance,
                 "Allow this absolute difference; by default bits are compared")
      ->check(CLI::NonNegativeNumber);
  add_raw_flags(app, diff.raw);
}

void add_bench_flags(CLI::App& app, BenchCommand& bench) {
  app.add_option("cases", bench.cases, "Standard cases by name, or case files; by default all standard cases")
      ->take_all();
  app.add_option("--seconds", bench.seconds,
                 "Shorten each of the three repeats to about this long (default 2)")
      ->check(CLI::PositiveNumber);
  app.add_flag("--tune", bench.tunes, "Search for the fastest depth and tile, and keep them for later runs");
  add_method_flag(app, bench.method);
  add_case_flags(app, bench.flags);
}

void add_completion_flags(CLI::App& app, PrintCommand& print) {
  const Names shells{"bash", "zsh", "fish"};
  add_choice(app, "shell", shells, "The shell", [&app, &print, shells](int place) {
    print.text = completion_script(*app.get_parent(), shells[place]);
  });
  app.get_option("shell")->required();
}

/// Adds a subcommand whose flags fill a `Kind`, which becomes `chosen` if it is the one given.
template <class Kind>
CLI::App& add_command(CLI::App& app, Command& chosen, const std::string& name, const std::string& help,
                      void (*add_flags)(CLI::App&, Kind&), const Names& examples) {
  CLI::App& sub = *app.add_subcommand(name, help);
  set_examples(sub, examples);
  const auto command = std::make_shared<Kind>();
  add_flags(sub, *command);
  sub.final_callback([&chosen, &sub, command] {
    if (sub.get_subcommands().empty() || std::is_same_v<Kind, SubmitCommand>) chosen = *command;
  });
  return sub;
}

}  // namespace

void add_commands(CLI::App& app, Command& chosen) {
  add_command(app, chosen, "init", "List the examples, or write one to start from", add_init_flags,
              {"halocline init", "halocline init wave"});
  add_command(app, chosen, "check", "Validate a case and show how it would run", add_check_flags,
              {"halocline check heat.toml --ranks 8", "halocline check heat.toml --emit cuda"});
  add_command(app, chosen, "run", "Run a case and write its results", add_run_flags,
              {"mpirun -np 2 halocline run heat.toml",
               "halocline run heat.toml -o slow.out --set parameters.alpha=0.005",
               "halocline run heat.toml --resume --walltime 1h"});
  add_command(app, chosen, "plot", "Draw a snapshot, a run, its diagnostics or its probes", add_plot_flags,
              {"halocline plot heat.out -o heat.png", "halocline plot heat.out -o heat.gif",
               "halocline plot heat.out --step 500 --slice y=0.25 -o line.svg",
               "halocline plot heat.out --grey --percentile 1,99 --vertical down",
               "halocline plot heat.out/diagnostics.csv --field error --log"});
  add_command(app, chosen, "convolve", "Filter an array of any size, as scipy.ndimage would",
              add_convolve_flags,
              {"mpirun -np 2 halocline convolve scan.tif smooth.h5 --gaussian 1,2,2",
               "halocline convolve scan.tif mask.tif --median 3 --then --threshold 0.5",
               "halocline convolve heat.out/final.h5:u edges.h5 --sobel x --mode wrap"});
  add_command(app, chosen, "submit", "Check a case, and queue it as a Slurm job", add_submit_flags,
              {"halocline submit heat.toml -o long.out --nodes 2 --gpus-per-node 4 --time 4h --requeue",
               "halocline submit heat.toml --overwrite --ntasks 16 --dry-run"});
  CLI::App& scale =
      add_command(app, chosen, "scale", "Measure strong or weak scaling, and fit Amdahl's law",
                  add_scale_flags, {"halocline scale heat.toml --strong --ranks 1,2 --repeats 3"});
  scale.require_subcommand(0, 1);
  add_command(scale, chosen, "report", "Fit and plot timings that exist", add_report_flags,
              {"halocline scale report timings.csv --strong"});
  add_command(scale, chosen, "predict", "Project to more ranks than there are", add_predict_flags,
              {"halocline scale predict heat.toml --weak --ranks 1..64 --bandwidth 25GB/s",
               "halocline scale predict heat.toml --strong --ranks 1..64 --device A100 --gpus-per-node 4"});
  add_command(app, chosen, "info", "Describe and test this machine, or describe a file of arrays",
              add_info_flags, {"mpirun -np 2 halocline info", "halocline info heat.out/final.h5"});
  add_command(app, chosen, "diff", "Compare two snapshots; the status is 1 if they differ", add_diff_flags,
              {"halocline diff heat.out slow.out --tolerance 1e-9"});
  add_command(
      app, chosen, "bench", "Time cases beside the memory roofline", add_bench_flags,
      {"halocline bench small2d --seconds 0.2", "halocline bench --tune heat.toml --seconds 0.2 --depth 2"});
  add_command(app, chosen, "completion", "Print the script that completes commands in a shell",
              add_completion_flags, {"source <(halocline completion bash)"});
}

}  // namespace halocline::cli
