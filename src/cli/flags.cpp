#include "cli/flags.hpp"

#include <fmt/format.h>

namespace halocline::cli {

int place_among(const std::string& flag, const Names& words, const std::string& word) {
  if (contains(words, word)) return static_cast<int>(std::ranges::find(words, word) - words.begin());
  throw InputError(
      fmt::format("{} is one of {}, not '{}'{}", flag, joined(words), word, near_miss(word, words)));
}

void add_choice(CLI::App& app, const std::string& flag, const Names& words, const std::string& help,
                const std::function<void(int)>& choose) {
  const auto parse = [=](const std::string& word) { choose(place_among(flag, words, word)); };
  app.add_option_function<std::string>(flag, parse, help)->type_name(joined(words, "|"));
}

void add_count(CLI::App& app, const std::string& flag, int& value, int most, const std::string& help) {
  const auto parse = [flag, most, &value](const std::string& text) { value = parse_count(flag, text, most); };
  app.add_option_function<std::string>(flag, parse, help)->type_name("N");
}

void add_device_flags(CLI::App& app, SolverOptions& solver) {
  solver.tile = tile_from_environment();
  add_choice(app, "--backend", {"auto", "cuda", "cpu", "reference"},
             "Where to compute; by default a GPU if there is one",
             [&solver](int place) { solver.backend = static_cast<BackendKind>(place); });
  add_count(app, "--threads", solver.threads, most_threads,
            "CPU threads for each rank; by default its share of the cores");
}

void add_raw_flags(CLI::App& app, RawFlags& raw) {
  add_parsed(app, "--raw-shape", raw.shape, integers_from(1), "Z,Y,X", "The shape of a raw binary file");
  add_parsed(app, "--raw-dtype", raw.type, parse_type, "TYPE", "Its type, such as u8, u16be or f32");
  add_parsed(app, "--raw-offset", raw.offset, parse_index, "BYTES", "The length of its header");
}

void add_method_flag(CLI::App& app, Method& method) {
  add_choice(app, "--method", {method_names.begin(), method_names.end()},
             "How a filter is computed; methods round differently",
             [&method](int place) { method = static_cast<Method>(place); });
}

void add_transport_flag(CLI::App& app, SolverOptions& solver) {
  add_choice(app, "--transport", {"auto", "nccl", "mpi"},
             "How halos travel; by default NCCL if each rank has its own GPU",
             [&solver](int place) { solver.transport = static_cast<TransportKind>(place); });
}

void add_stall_flag(CLI::App& app, double& seconds) {
  add_parsed(
      app, "--stall-timeout", seconds, parse_seconds, "TIME",
      "End the job if a rank waits this long for the others (default " + format_duration(seconds) + ")");
}

void add_case_flags(CLI::App& app, CaseFlags& flags) {
  SolverOptions& solver = flags.solver;
  app.add_option("--set", flags.overrides, "Change a value of the case, such as time.steps=100")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->take_all();
  add_device_flags(app, solver);
  add_transport_flag(app, solver);
  app.add_option_function<std::string>(
         "--split", [&solver](const std::string& text) { solver.split = parse_split(text); },
         "Parts on each axis; by default the cheapest")
      ->type_name("x=N,y=N");
  add_count(app, "--depth", solver.depth, 1 << 30, "The most steps in one pass over memory");
}

void add_job_flags(CLI::App& app, JobRequest& job) {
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
  add_count(app, "--cpus-per-task", job.cpus_per_task, 1024,
            fmt::format("Cores for each rank; by default {} with a GPU", cores_for_gpu_rank));
  add_parsed(app, "--time", job.seconds, slurm_time, "TIME", "The job's time limit, such as 4h or 04:00:00");
  for (const auto& [flag, type, help] :
       {std::array{"--partition", "NAME", "Slurm's partition"},
        {"--account", "NAME", "The account to charge"},
        {"--qos", "NAME", "The quality of service"},
        {"--constraint", "FEATURES", "What the nodes must have, such as h100"},
        {"--mem", "SIZE", "Host memory on each node, such as 64G; 0 for all"}}) {
    const auto pass_on = [&job, name = std::string(flag)](const std::string& value) {
      if (!value.empty()) job.sbatch_flags.push_back(fmt::format("{}={}", name, value));
    };
    app.add_option_function<std::string>(flag, pass_on, help)->type_name(type);
  }
  const auto add_others = [&job](const Names& flags) {
    for (const std::string& flag : flags) {
      if (!flag.starts_with("--"))
        throw InputError(
            fmt::format("--sbatch takes a long flag, as in --sbatch=--exclusive, not '{}'", flag));
      job.sbatch_flags.push_back(flag);
    }
  };
  app.add_option_function<Names>("--sbatch", add_others,
                                 "Any other flag of sbatch, as in --sbatch=--exclusive")
      ->type_name("FLAG")
      ->allow_extra_args(false)
      ->take_all();
  app.add_flag("--requeue", job.requeues, "Queue the job again each time that it runs out of time");
}

std::vector<std::pair<const CLI::Option*, std::string>> as_typed(const CLI::App& app) {
  std::vector<std::pair<const CLI::Option*, std::string>> values;
  std::map<const CLI::Option*, std::size_t> taken;
  for (const CLI::Option* option : app.parse_order())
    values.emplace_back(option, option->results().at(taken[option]++));
  return values;
}

void keep_typed(CLI::App& app, Names& typed, const Names& except) {
  app.parse_complete_callback([&app, options = app.get_options(), &typed, except] {
    for (const auto& [option, value] : as_typed(app)) {
      const std::string flag = option->get_name();
      if (!flag.starts_with("--") || contains(except, flag) || std::ranges::count(options, option) == 0)
        continue;
      typed.push_back(flag);
      if (option->get_expected_max() > 0) typed.push_back(value);
    }
  });
}

}  // namespace halocline::cli
