#include "cli/flags.hpp"

#include <fmt/format.h>

namespace halocline::cli {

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

void add_device_flags(CLI::App& app, SolverOptions& solver) {
  solver.tile = tile_from_environment();
  add_choice(app, "--backend", {"auto", "cuda", "cpu", "reference"},
             "Where to compute; by default a GPU if there is one",
             [&solver](int place) { solver.backend = static_cast<BackendKind>(place); });
  add_count(app, "--threads", solver.threads, most_threads,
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

}  // namespace halocline::cli
